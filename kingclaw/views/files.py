"""The tables and recordings that the chairman has attached, leaving out each flow's `data` file."""

import re
from collections.abc import Sequence

from kingclaw.platform.log.store import TOMBSTONE, EventLog
from proto.erasure import EXPIRED
from proto.flow_events import FlowStarted
from proto.plan import DATA, EARLIER, FileRef

KEPT_DAYS, KEPT_FILES, KEPT_BYTES = 100, 100, 64 * 2**20

_TABLE = r"\.(csv|tsv|txt|xls[xmb]?|ods)$"
_EARLIER = f"""
    SELECT name, hash FROM (
        SELECT name, hash, first, sum(size) OVER (ORDER BY first DESC) AS bytes
        FROM (
            SELECT min(value ->> 'name') AS name, value ->> 'hash' AS hash, min(position) AS first
            FROM events,
                json_each(CASE WHEN type IN ('flow.started', 'flow.files_added') THEN data -> 'files' END)
            WHERE type IN ('flow.started', 'flow.files_added') AND data ->> 'files' <> '{{}}'
              AND NOT rehearsal AND at > now() - make_interval(days => %s)
              AND key <> 'data' AND value ->> 'name' ~* %s AND value ->> 'hash' <> ALL(%s)
            GROUP BY 2
        ) AS attached, LATERAL (
            SELECT octet_length(content) AS size FROM blobs
            WHERE hash = attached.hash OR hash = attached.hash || '{TOMBSTONE}' AND content <> '' LIMIT 1
        ) AS stored
        ORDER BY first DESC LIMIT %s
    ) AS newest WHERE bytes <= %s ORDER BY first"""
_TRANSCRIPTION = """
    SELECT concat(data ->> 'text', data ->> 'material') FROM events
    WHERE type = 'task.transcribed' AND at > now() - make_interval(days => %s) AND data ->> 'hash' = %s
    ORDER BY position DESC LIMIT 1"""


def is_named_as_table(name: str) -> bool:
    return bool(re.search(_TABLE, name, re.I))


async def transcription_of(log: EventLog, recording: str) -> str | None:
    """What any recent task heard in the recording with this hash."""
    rows = await log.database.query(_TRANSCRIPTION, [KEPT_DAYS, recording])
    return next((text for (text,) in rows if text != EXPIRED), None)


def own_tables(flow: FlowStarted) -> list[FileRef]:
    """Each once, oldest first."""
    earlier = [file for key, file in flow.files.items() if key.startswith(EARLIER)]
    files = {file.hash: file for file in [*reversed(earlier), *flow.files.values()]}
    if data := flow.files.get(DATA):
        del files[data.hash]
    return [file for file in files.values() if is_named_as_table(file.name)]


async def earlier_tables(log: EventLog, but: Sequence[FileRef]) -> list[FileRef]:
    """Those of recent flows that were not rehearsals. Each once, oldest first."""
    params = [KEPT_DAYS, _TABLE, [file.hash for file in but], KEPT_FILES, KEPT_BYTES]
    return [FileRef(*row) for row in await log.database.query(_EARLIER, params)]
