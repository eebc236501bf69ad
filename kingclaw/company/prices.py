"""A model's price: from the chairman's prices.toml, or from the catalogue that genai-prices packages."""

import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from kingclaw.company.schema import Price, PriceTable

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


def own_price(name: str, table: PriceTable) -> Price | None:
    """A router's prefix and a snapshot's date are ignored, unless the table lists the name with them.

    But only the very name is free: what costs nothing on his own machine is charged for at a router.
    """
    listed = {key.lower(): price for key, price in table.models.items()}
    alike = listed.get(_plain(name))
    return listed.get(name.lower()) or (None if is_free(alike) else alike)


def is_free(price: Price | None) -> bool:
    return price is not None and not (price.input or price.output)


def catalogue_price(name: str, base_url: str, provider: str | None, input_tokens: int = 0) -> Price | None:
    """For a call of this size that is made now: some prices go by the hour, or rise for a long input."""
    model = _find(name, base_url, provider)
    return _price_of(model, input_tokens) if model else None


@functools.cache
def catalogue_price_of_a_minute(name: str, base_url: str) -> float | None:
    """Of a recording that is transcribed."""
    hourly = next(filter(None, (each.audio_hours for each in _side_prices(name, base_url))), None)
    return float(hourly) / 60 if hourly else None


class ImagePrice(NamedTuple):
    """Dollars for a million tokens: of the prompt, of the pictures that go in, and of the result."""

    text: float
    image: float
    output: float


@functools.cache
def catalogue_price_of_images(name: str, base_url: str) -> ImagePrice | None:
    for prices in _side_prices(name.rpartition("/")[2], base_url):
        text = prices.input_mtok
        rates = text, prices.input_image_mtok or text, prices.output_image_mtok or prices.output_mtok
        if all(isinstance(rate, Decimal) for rate in rates):
            return ImagePrice(*map(float, rates))
    return None


def _side_prices(name: str, base_url: str) -> Iterator[Any]:
    """At the provider that serves it, and then at OpenAI."""
    from genai_prices.data_snapshot import get_snapshot

    for provider, url in [(None, base_url), ("openai", None)]:
        with suppress(LookupError):
            _, model = get_snapshot().find_provider_model(name, None, provider, url)
            yield model.get_prices(datetime.now(UTC))


def _plain(name: str) -> str:
    return re.sub(r"^.*/|-\d{4}-?\d\d-?\d\d$", "", name.lower())


@functools.cache
def _find(name: str, base_url: str, provider: str | None) -> "ModelInfo | None":
    """At the provider that serves it, or else at its maker, or else at OpenRouter, which lists the most."""
    from genai_prices.data_snapshot import get_snapshot  # 27 MB, so an idle role does without it

    places = [
        (name, provider, base_url),
        (name.rpartition("/")[2], None, None),
        (_plain(name), None, None),
        (name, "openrouter", None),
    ]
    for reference, provider_id, url in places:
        with suppress(LookupError):
            _, model = get_snapshot().find_provider_model(reference, None, provider_id, url)
            if _price_of(model, 0):
                return model
    return None


def _price_of(model: "ModelInfo", input_tokens: int) -> Price | None:
    """None where the catalogue has no charge for tokens, since only he can say that a model is free."""
    from genai_prices.types import TieredPrices

    prices = model.get_prices(datetime.now(UTC))

    def rate(unit: str) -> float | None:
        value = getattr(prices, f"{unit}_mtok", None)
        if isinstance(value, TieredPrices):
            value = [value.base, *(tier.price for tier in value.tiers if input_tokens > tier.start)][-1]
        return None if value is None else float(value)

    read, written = rate("input"), rate("output")
    if not read or not written:
        return None
    return Price(read, written, cached=rate("cache_read"), cache_write=rate("cache_write"))
