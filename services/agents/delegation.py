"""What the tools that hand out work share. The CEO service enforces the limits."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from kingclaw.sdk import ToolContext
from proto import requests
from proto.base import doc
from proto.flow_events import FlowStarted
from proto.plan import ATTACHED, CHAT, DATA

# Released: the CEO's tools have these two arguments, for the parameter `symbol` and the `data` file.
Symbol = Annotated[
    str | None, doc("For work on an instrument: its ticker, such as 2330.TW, AAPL or BTC-USD.")
]
PriceFile = Annotated[str | None, doc("The name of an attached file that holds that instrument's prices.")]
Attachments = Annotated[tuple[str, ...], doc("The names of other attached files that the work needs.")]
Inputs = Annotated[tuple[str, ...], doc("The ids of finished flows whose results the work needs.")]


class Started(msgspec.Struct):
    flow: str
    note: str = "It runs in the background, and the chairman sees its progress. Do not wait for it."


def in_conversation(flow: FlowStarted) -> bool:
    return flow.plan.order == CHAT


async def hand_out(
    context: ToolContext,
    subject: str,
    request: Callable[..., requests.StartRequest],
    params: dict[str, str | None],
    price_file: str | None,
    attachments: tuple[str, ...],
    inputs: tuple[str, ...],
) -> Started:
    files = {f"{ATTACHED}{n}": context.file(name) for n, name in enumerate(attachments, 1)}
    filled = request(
        key=context.key,
        parent=context.flow.flow,
        params={name: value for name, value in params.items() if value},
        files=files | ({DATA: context.file(price_file)} if price_file else {}),
        inputs=[*inputs],
    )
    return Started((await context.bus.request(subject, filled, requests.Accepted)).flow)
