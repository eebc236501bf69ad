"""Which addresses the CEO may fetch, and any role in a flow that works on something private.

The CEO is shown the whole conversation, and whatever he forwards. Text hidden in that could have it carry the
one to a stranger inside an address. So it opens only addresses that it was given, and composes none.
"""

from collections.abc import Iterable
from urllib.parse import unquote

from kingclaw.company.schema import CEO
from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext
from kingclaw.views.transcript import load_prompt
from proto import task_events as te
from proto.ids import task_stream

_READ = ("web_fetch", "read_file", "flow_status")  # tools whose results do not echo the model's own words


async def require_given(context: ToolContext, url: str) -> None:
    is_ceo, tools = context.assignment.role == CEO, filter(None, (s.tool for s in context.flow.plan.steps))
    if not (is_ceo or any(context.company.output_type(name).private for name in tools)):
        return
    texts, read = [], _READ if is_ceo else (*_READ, "web_search")
    for event in await context.log.stream(task_stream(context.assignment.task)):
        match event.body:
            case te.TaskStarted() as started if prompt := await load_prompt(context.log, started):
                texts += [prompt.instructions, prompt.brief]
            case te.ToolReturned(error=None) as returned if returned.call.name in read:
                texts.append(returned.content)
    if not is_among(url, texts):
        advice = "Ask him for the link, or hand the search to a researcher" if is_ceo else "Search for it"
        raise BadInput(f"you may open only an address that you were given, exactly as written. {advice}")


def is_among(url: str, texts: Iterable[str]) -> bool:
    """People leave out the scheme and `www.`, and their phones escape Chinese."""
    bare = _plain(url).removeprefix("https://").removeprefix("http://").removeprefix("www.")
    bare = bare.partition("#")[0].rstrip("/")
    return bool(bare) and any(bare in _plain(text) for text in texts)


def _plain(text: str) -> str:
    return unquote(text).strip().lower()
