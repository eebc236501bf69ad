from typing import Annotated, Any

import msgspec

from kingclaw.sdk import ToolContext, closing, in_conversation
from proto import requests, subjects
from proto.base import doc

offered = in_conversation


class Proposed(msgspec.Struct):
    note: str = (
        "Not saved yet. He is shown the whole profile after your reply, so ask him to confirm it there."
    )


# Released: its arguments are the entries of the profile.
async def propose_profile(
    context: ToolContext,
    business: str | None = None,
    competitors: str | None = None,
    brand_voice: str | None = None,
    watchlist: Annotated[list[str] | None, doc("All the tickers, such as 2330.TW, AAPL, BTC-USD.")] = None,
    risk_limits: str | None = None,
    ad_targets: str | None = None,
) -> dict[str, Any]:
    """Propose changes to the chairman's profile, using only what he has said. Each value replaces that whole
    entry, so repeat what should stay. Null leaves an entry as it is, and an empty value clears it."""
    given = {
        "business": business,
        "competitors": competitors,
        "brand_voice": brand_voice,
        "watchlist": watchlist,
        "risk_limits": risk_limits,
        "ad_targets": ad_targets,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    request = requests.ProposeProfile(changes=changes, parent=context.flow.flow, key=context.key)
    await context.bus.request(subjects.CEO_PROPOSE_PROFILE, request, requests.Done)
    return closing(Proposed(), if_said=True)
