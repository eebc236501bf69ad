"""Serves the requests that teams add."""

from functools import partial
from typing import Any
from uuid import uuid5

import msgspec
import structlog
from msgspec.structs import replace

from kingclaw.company.streams import ChairmanRequest
from kingclaw.company.teams import explain_crash
from kingclaw.errors import KingClawError
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.request_ids import request_id
from proto.plan import CHAIRMAN
from proto.team_requests import TeamRequest
from services.ceo.team_context import TeamContexts

logger = structlog.get_logger()


def team_endpoints(contexts: TeamContexts) -> list[Endpoint]:
    """Also of a team that is switched off, so that the refusal can say so."""
    return [
        Endpoint(kind.subject, kind.request, partial(_answer, contexts, name, kind))
        for name, team in contexts.company.teams.installed.items()
        for kind in team.extensions
        if isinstance(kind, ChairmanRequest)
    ]


async def _answer(
    contexts: TeamContexts, team: str, kind: ChairmanRequest[Any, Any], request: TeamRequest
) -> msgspec.Struct:
    contexts.company.require("team", team, contexts.company.teams.installed)
    occasion = uuid5(request_id(replace(request, by=CHAIRMAN)), kind.name)
    try:
        reply: msgspec.Struct = await kind.handle(request, await contexts.make(occasion, request.by))
    except KingClawError:
        raise
    except (Exception, SystemExit) as error:
        logger.exception("request_failed", subject=kind.subject)
        cause = explain_crash(error, contexts.log.secrets.blank)
        raise KingClawError(f"the request {kind.name} of the team {team} failed: {cause}") from None
    return reply
