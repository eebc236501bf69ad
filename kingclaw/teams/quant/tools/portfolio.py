from typing import Annotated, Any

from kingclaw.sdk import BadInput, ToolContext, doc
from kingclaw.sdk.research import has_real_data
from kingclaw.teams.quant.portfolio.report import as_json, entries_text, read_report
from kingclaw.teams.quant.prices import FlowPrices
from proto.flow_events import FlowStarted

_LATEST = 20


def offered(flow: FlowStarted) -> bool:
    return flow.as_of is None and has_real_data(flow)


async def portfolio(
    context: ToolContext, entries: Annotated[bool, doc("Also his latest entries, by #number.")] = False
) -> dict[str, Any]:
    """The chairman's real cash, holdings, profit and return, from his ledger. Pass on its warnings."""
    if not offered(context.flow) or await FlowPrices(context).studies_in_sample():
        raise BadInput("his portfolio is valued at today's prices, which this task may not see")
    report, words = await read_report(context.log), context.company.words
    if not report.portfolio.entries:
        return {"note": "His ledger is empty. That does not mean that he holds nothing."}
    latest = entries_text(report.portfolio, [*report.portfolio.entries[-_LATEST:]], words)
    return as_json(report, words) | ({"entries": latest} if entries else {})
