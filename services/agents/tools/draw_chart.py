import asyncio
from typing import Annotated

import msgspec

from kingclaw.lib.sql.chart import MAX_POINTS, Chart, Shape, draw
from kingclaw.sdk import ToolContext
from proto.base import doc
from services.agents.tools.sql_query import Sql, select


class Drawn(msgspec.Struct):
    chart: str  # the hash of the stored PNG
    title: str
    columns: list[str]
    points: int
    notes: list[str]


async def draw_chart(
    context: ToolContext,
    query: Annotated[
        Sql, doc("As for `sql_query`: dates or labels first, then up to six columns of numbers.")
    ],
    shape: Annotated[
        Shape, doc("`line` for a course over time; `bar` for up to 30 things, in the query's order.")
    ],
    title: Annotated[str, msgspec.Meta(min_length=1, max_length=60), doc("Short, with the unit.")],
) -> Drawn:
    """Draw a query's result for the chairman. Column names become the legend, so name them in his language.
    All series share one scale."""
    result, notes = await select(context, query, MAX_POINTS[shape])
    png = await asyncio.to_thread(draw, Chart(shape, title, result))
    return Drawn(await context.log.store_blob(png), title, result.columns, len(result.rows), notes)
