from functools import partial
from typing import Annotated, Any

from kingclaw.sdk import ToolContext, in_conversation
from proto import requests, subjects
from proto.base import Strict, doc
from services.agents.delegation import Attachments, Inputs, PriceFile, hand_out

offered = in_conversation


class Param(Strict, frozen=True):
    name: str
    value: str


async def run_order(
    context: ToolContext,
    order: str,
    params: Annotated[
        tuple[Param, ...], doc("Those that the order needs; and as_of (YYYY-MM-DD) for a past date.")
    ],
    price_file: PriceFile = None,
    attachments: Attachments = (),
    inputs: Inputs = (),
) -> dict[str, Any]:
    """Start a standing order. It returns at once. Code asks the chairman for any approval at its end."""
    request = partial(requests.Run, order=order)
    named: dict[str, str | None] = {param.name: param.value for param in params}
    return await hand_out(context, subjects.CEO_RUN, request, named, price_file, attachments, inputs)
