"""One call to an image endpoint of OpenAI's kind: a generation, or an edit of given pictures."""

import asyncio
import base64
import math
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from kingclaw.company.images import CAUTIOUS_USD_PER_IMAGE, ImageEndpoint
from kingclaw.errors import BadInput
from kingclaw.sdk.images import plain_jpeg
from proto.budgets import MICRO
from proto.work import Usage
from services.agents.model.client import ModelClient, decode_reply, without_key
from services.agents.model.errors import ModelError
from services.agents.model.reply import tokens_in
from services.agents.model.usage import charged, count

Shape = Literal["square", "portrait", "landscape"]

# Those that every GPT Image model makes.
SIZES: dict[Shape, str] = {"square": "1024x1024", "portrait": "1024x1536", "landscape": "1536x1024"}
# Estimates, for the reservation and for a server that counts nothing.
_OUTPUT_TOKENS = {"low": 500, "medium": 2000, "high": 7500, "auto": 7500}
_SOURCE_TOKENS = 1600
_SAYS_UNSAFE = re.compile(r"safety system|moderation|content[ _](policy|filter)", re.I)


class Order(NamedTuple):
    prompt: str
    shape: Shape
    sources: Sequence[bytes] = ()  # JPEGs


class _Tokens(NamedTuple):
    text: int
    image: int
    output: int


def estimate(endpoint: ImageEndpoint, order: Order) -> Usage:
    return _usage(endpoint, order, None)


def _usage(endpoint: ImageEndpoint, order: Order, counted: Any) -> Usage:
    """By his price of an image, or else the provider's figure, the price of tokens, or the cautious price."""
    read = count(counted, "input_tokens")
    text = min(count(counted, "input_tokens_details", "text_tokens"), read)
    tokens = _Tokens(text, read - text, count(counted, "output_tokens"))
    if estimated := not tokens.output:
        sources = len(order.sources) * _SOURCE_TOKENS
        tokens = _Tokens(tokens_in(order.prompt), sources, _OUTPUT_TOKENS[endpoint.table.quality])
    usd = charged(counted) if endpoint.table.usd_per_image is None else endpoint.table.usd_per_image
    if usd is None and (price := endpoint.price):
        usd = (tokens.text * price.text + tokens.image * price.image + tokens.output * price.output) / MICRO
    micro_usd = math.ceil(round((CAUTIOUS_USD_PER_IMAGE if usd is None else usd) * MICRO, 3))
    return Usage(1, tokens.text + tokens.image, 0, tokens.output, micro_usd, int(usd is None), int(estimated))


async def make(
    client: ModelClient, endpoint: ImageEndpoint, order: Order, seconds: float
) -> tuple[bytes, Usage]:
    """A JPEG, by exactly one request. Raises ModelError, whose reason never holds the key."""
    usage = estimate(endpoint, order)
    try:
        path, request = _request(endpoint, order)
        content = await client.post(endpoint.model, path, seconds, **request)
        body = await asyncio.to_thread(decode_reply, content)
        usage = _usage(endpoint, order, body.get("usage"))
        return await asyncio.to_thread(_image_in, body), usage
    except ModelError as error:
        if error.billed:
            error.usage = usage
        raise without_key(error, endpoint.model) from None


def _request(endpoint: ImageEndpoint, order: Order) -> tuple[str, dict[str, Any]]:
    name, quality = endpoint.model.name, endpoint.table.quality
    body = {"model": name, "prompt": order.prompt, "size": SIZES[order.shape]}
    if quality != "auto":
        body["quality"] = quality
    if "gpt-image" not in name:  # which refuses this, and never answers with an address
        body["response_format"] = "b64_json"
    if not order.sources:
        return "/images/generations", {"body": body}
    field = "image[]" if len(order.sources) > 1 else "image"
    # His own names for the files are no business of theirs.
    files = [(field, (f"{n}.jpg", each, "image/jpeg")) for n, each in enumerate(order.sources, 1)]
    form = {"headers": {"Content-Type": "multipart/form-data"}}
    return "/images/edits", {"body": body, "files": files, "options": form}


def _image_in(body: dict[str, Any]) -> bytes:
    try:
        return plain_jpeg(base64.b64decode(body["data"][0]["b64_json"]))
    except (LookupError, TypeError, ValueError, BadInput):
        raise ModelError("the reply holds no readable image in b64_json", "refused", answered=True) from None


def reason_of(error: ModelError) -> str:
    """One of `NoImage`."""
    if error.code in ("key", "quota"):
        return error.code
    if error.status in (404, 405, 501):
        return "not_served"
    if _SAYS_UNSAFE.search(error.reason):
        return "unsafe"
    return "refused" if error.kind == "refused" and not error.answered else "failed"
