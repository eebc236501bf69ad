"""What the tools that hand out work share. The CEO service enforces the limits."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from kingclaw.company.company import Company
from kingclaw.present.documents import titled
from kingclaw.sdk import ToolContext, closing
from kingclaw.sdk import in_conversation as in_conversation  # Released: it was defined here
from kingclaw.views.dossier import load_dossier
from proto import requests
from proto.base import doc
from proto.plan import ATTACHED, DATA
from proto.views import Flow

# Released: the CEO's tools have these two arguments, for the parameter `symbol` and the `data` file.
Symbol = Annotated[
    str | None, doc("For work on an instrument: its ticker, such as 2330.TW, AAPL or BTC-USD.")
]
PriceFile = Annotated[str | None, doc("The name of an attached file that holds that instrument's prices.")]
Attachments = Annotated[tuple[str, ...], doc("The names of other attached files that the work needs.")]
Inputs = Annotated[tuple[str, ...], doc("The ids of finished flows whose results the work needs.")]

_MOST_NAMED = 3


class Started(msgspec.Struct):
    flow: str
    note: str = "It runs in the background, and the chairman sees its progress. Do not wait for it."


async def hand_out(
    context: ToolContext,
    subject: str,
    request: Callable[..., requests.StartRequest],
    params: dict[str, str | None],
    price_file: str | None,
    attachments: tuple[str, ...],
    inputs: tuple[str, ...],
) -> dict[str, Any]:
    files = {f"{ATTACHED}{n}": context.file(name) for n, name in enumerate(attachments, 1)}
    filled = request(
        key=context.key,
        parent=context.flow.flow,
        params={name: value for name, value in params.items() if value},
        files=files | ({DATA: context.file(price_file)} if price_file else {}),
        inputs=[*inputs],
    )
    flow = (await context.bus.request(subject, filled, requests.Accepted)).flow
    view = (await load_dossier(context.log, flow)).view
    return closing(Started(flow), _who_does_what(view, context.company), unless_said=True)


def _who_does_what(flow: Flow, company: Company) -> str:
    words = company.words
    workers = (step.role for step in flow.steps if step.kind in ("spawn", "send"))
    titles = [*map(company.title_of, dict.fromkeys(workers))]
    title = titled(flow, words)
    if not 0 < len(titles) <= _MOST_NAMED:
        return words("turn.started", title=title)
    return words("turn.handed_out", roles=words("mark.list").join(titles), title=title)
