"""Runs a team's check of an action. Whatever goes wrong with it, nothing is sent."""

import asyncio
from uuid import uuid4

import structlog

from kingclaw.company.action_checks import ActionCheck
from kingclaw.company.schema import CEO
from kingclaw.company.teams import explain_crash
from kingclaw.errors import Unavailable
from kingclaw.platform.text import clip
from proto.work import Packet
from services.ceo.team_context import TeamContexts

MOST_SECONDS = 60.0
_MOST_CHARACTERS = 1500

logger = structlog.get_logger()


async def why_refused(contexts: TeamContexts, approval: str, packet: Packet, required: bool) -> str | None:
    """Raises Unavailable while a server is away. The action then stays due, and is checked again."""
    words, blank = contexts.company.words, contexts.log.secrets.blank
    found = next(
        (each for each in contexts.company.teams.every(ActionCheck) if each.name == packet.kind), None
    )
    if found is None:
        return words("action.check_missing") if required else None
    context = await contexts.make(uuid4(), CEO)  # a new occasion, so that no earlier pass is taken on trust
    try:
        async with asyncio.timeout(MOST_SECONDS):
            cause = await found.check(approval, packet, context)
    except Unavailable:
        raise
    except (Exception, SystemExit) as error:
        logger.error("action_check_failed", approval=approval, exc_info=error)
        return words("action.check_failed", reason=explain_crash(error, blank))
    if cause is None:
        return None
    return "\n".join(clip(line, 300) for line in blank(str(cause)).splitlines())[:_MOST_CHARACTERS]
