"""His profile, and a change to it that waits for him."""

from kingclaw.lib.words import Words
from kingclaw.present.overview import profile_lines
from kingclaw.sdk.console import Done, PageContext, View
from proto.company_events import Profile


async def show(context: PageContext) -> View:
    saved, pending, _ = await context.client.profile()
    entries = _entries(saved, context.words)
    return View(
        "profile.html",
        entries=entries if profile_lines(saved, context.words, empty=False) else [],
        proposal=pending and pending.proposal,
        changes=pending
        and [each for each in _entries(pending.profile, context.words) if each not in entries],
    )


def _entries(profile: Profile, words: Words) -> list[tuple[str, str]]:
    return [line.partition(words("mark.colon"))[::2] for line in profile_lines(profile, words)]


async def settle(context: PageContext) -> Done:
    discard = bool(context.field("discard"))
    await context.client.confirm_profile(context.field("proposal"), discard=discard, key=context.key)
    return Done(context.words("chat.profile_discard" if discard else "chat.profile_confirm"))
