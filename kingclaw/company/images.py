"""Where images are made, and at what price: `[images]` in company.toml, or else the model's own server."""

from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.models import ModelEndpoint
from kingclaw.company.prices import ImagePrice, catalogue_price_of_images
from kingclaw.company.schema import Images
from kingclaw.company.side_endpoints import side_endpoint
from kingclaw.platform.settings import Settings

CAUTIOUS_USD_PER_IMAGE = 0.25


class ImageEndpoint(NamedTuple):
    model: ModelEndpoint
    table: Images

    @property
    def price(self) -> ImagePrice | None:
        if own := self.model.own_price:
            return ImagePrice(own.input, own.input, own.output)
        return catalogue_price_of_images(self.model.name, self.model.base_url)


def image_endpoint(company: Company, settings: Settings) -> ImageEndpoint | None:
    """None if there is none. Raises BadInput if the one that he has named lacks its key."""
    table = company.config.images
    model = side_endpoint("images", table, company, settings)
    return ImageEndpoint(model, table) if model else None
