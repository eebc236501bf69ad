"""What a call used, and what that costs."""

import math
from typing import Any

from msgspec.structs import replace

from kingclaw.company.models import ModelEndpoint
from proto.work import Usage


def read_usage(model: ModelEndpoint, body: dict[str, Any], input_field: str, output_field: str) -> Usage:
    def count(*path: str) -> int:
        value: Any = body.get("usage")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) is int and 0 <= value < 2**31 else 0

    read, details = count(input_field), f"{input_field}_details"
    cached = min(count(details, "cached_tokens"), read)
    # Some servers count reasoning in the total alone.
    written = max(count(output_field), count("total_tokens") - read)
    stored = min(count(details, "cache_write_tokens"), read - cached)
    return _priced(model, Usage(1, read, cached, written), stored)


def estimate(model: ModelEndpoint, input_tokens: int, output_tokens: int) -> Usage:
    """With nothing read from the provider's cache, and all of the input written to it."""
    return _priced(model, Usage(1, input_tokens, 0, output_tokens, estimated=1), input_tokens)


def _priced(model: ModelEndpoint, usage: Usage, stored: int) -> Usage:
    if (price := model.price) is None:
        return replace(usage, unpriced=int(usage.tokens > 0))
    micro_usd = (
        (usage.input_tokens - usage.cached_tokens - stored) * price.input
        + usage.cached_tokens * (price.input if price.cached is None else price.cached)
        + stored * (price.input if price.cache_write is None else price.cache_write)
        + usage.output_tokens * price.output
    )
    return replace(usage, micro_usd=math.ceil(round(micro_usd, 3)))
