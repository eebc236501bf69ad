"""What a call used, and what that costs."""

import math
from typing import Any, NamedTuple

from kingclaw.company.models import ModelEndpoint
from kingclaw.company.prices import is_free
from proto.budgets import MAX_USD, MICRO
from proto.work import Usage


class Counts(NamedTuple):
    input: int  # all of it, with the next two
    cached: int  # read from the provider's cache
    stored: int  # written to it
    output: int


def count(usage: Any, *path: str) -> int:
    """Zero for whatever is missing or is no count."""
    value = _at(usage, *path)
    return value if type(value) is int and 0 <= value < 2**31 else 0


def openai_counts(usage: Any, input_field: str, output_field: str) -> Counts:
    read, details = count(usage, input_field), f"{input_field}_details"
    # Kimi gives its cached tokens beside the others.
    cached = min(count(usage, details, "cached_tokens") or count(usage, "cached_tokens"), read)
    stored = min(count(usage, details, "cache_write_tokens"), read - cached)
    # Some servers count reasoning in the total alone.
    return Counts(read, cached, stored, max(count(usage, output_field), count(usage, "total_tokens") - read))


def charged(usage: Any) -> float | None:
    """The provider's own figure, in dollars. A zero is none: gateways give it for what they cannot price."""

    def dollars(*path: str) -> float:
        value = _at(usage, *path)
        return value if type(value) in (int, float) and 0 < value < MAX_USD else 0

    if _at(usage, "is_byok") is not True:
        return dollars("cost") or None
    # With his own key at OpenRouter, `cost` is only its fee, and the model's maker bills the rest.
    upstream = dollars("cost_details", "upstream_inference_cost")
    return upstream + dollars("cost") if upstream else None


def estimate(model: ModelEndpoint, input_tokens: int, output_tokens: int, usd: float | None = None) -> Usage:
    """With nothing read from the provider's cache, and all of the input written to it."""
    return priced(model, Counts(input_tokens, 0, input_tokens, output_tokens), usd, estimated=1)


def priced(model: ModelEndpoint, counts: Counts, usd: float | None, *, estimated: int = 0) -> Usage:
    """By his own price, or else the provider's figure `usd`, or the catalogue, or the cautious price.

    A charge counts even for a model that he calls free.
    """
    unpriced = 0
    if usd is not None and (model.own_price is None or is_free(model.own_price)):
        micro_usd = usd * MICRO
    elif not any(counts):
        micro_usd = 0
    else:
        known = model.price_at(counts.input)
        price, unpriced = known or model.cautious_price, int(known is None)
        micro_usd = (
            (counts.input - counts.cached - counts.stored) * price.input
            + counts.cached * (price.input if price.cached is None else price.cached)
            + counts.stored * (price.input if price.cache_write is None else price.cache_write)
            + counts.output * price.output
        )
    whole = math.ceil(round(micro_usd, 3))
    return Usage(1, counts.input, counts.cached, counts.output, whole, unpriced, estimated)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
