"""Where recordings are transcribed: `[speech]` in company.toml, or else the model's own server."""

from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.models import ModelEndpoint
from kingclaw.company.prices import catalogue_price_of_a_minute
from kingclaw.company.side_endpoints import side_endpoint
from kingclaw.platform.settings import Settings

CAUTIOUS_USD_PER_MINUTE = 0.006


class SpeechEndpoint(NamedTuple):
    model: ModelEndpoint
    usd_per_minute: float
    is_priced: bool


def speech_endpoint(company: Company, settings: Settings) -> SpeechEndpoint | None:
    """None if there is none. Raises BadInput if the one that he has named lacks its key."""
    speech = company.config.speech
    if (model := side_endpoint("speech", speech, company, settings)) is None:
        return None
    price = speech.usd_per_minute
    if price is None:
        price = catalogue_price_of_a_minute(model.name, model.base_url)
    return SpeechEndpoint(model, CAUTIOUS_USD_PER_MINUTE if price is None else price, price is not None)
