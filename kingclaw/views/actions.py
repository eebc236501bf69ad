"""The actions that are not over, whether or not their flows are."""

from kingclaw.platform.log.store import EventLog
from proto.actions import TROUBLE

_LATEST = """
    SELECT approval FROM (
        SELECT DISTINCT ON (data ->> 'approval')
               data ->> 'approval' AS approval, coalesce(data ->> 'outcome', type) AS state, position
        FROM events WHERE type IN ('action.due', 'action.attempted', 'action.ended', 'action.dismissed')
          AND starts_with(data ->> 'approval', flow || '-')  -- a damaged event may name none
        ORDER BY data ->> 'approval', position DESC
    ) AS latest WHERE state = ANY(%s) ORDER BY position"""


async def under_way(log: EventLog) -> list[str]:
    return [name for (name,) in await log.database.query(_LATEST, [["action.due", "action.attempted"]])]


async def in_trouble(log: EventLog) -> list[str]:
    return [name for (name,) in await log.database.query(_LATEST, [[*TROUBLE]])]
