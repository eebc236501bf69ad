"""Takes the attachments and prompts out of flows that ended long ago. Decisions and work stay whole."""

import msgspec

from kingclaw.platform.log.database import Connection, rows_of
from kingclaw.platform.log.rewriting import bury, record, replace_data, rewriting
from kingclaw.platform.log.store import TOMBSTONE
from kingclaw.platform.text import to_json
from proto.erasure import EXPIRED, PRUNED_STREAM, LogPruned
from proto.task_events import ModelReplied, ToolReturned, Transcribed

_FLOWS_AT_ONCE = 200  # nobody can append meanwhile
# Age is also counted in days on which anything was logged, in the log's own order. So a clock that jumps
# ahead ages the log by one day, and not by the length of its jump.
_OLD = """
    SELECT flow, position FROM events
    WHERE type = 'flow.ended' AND position <= (
        SELECT max(position) FROM events GROUP BY at::date ORDER BY 1 DESC OFFSET %(days)s LIMIT 1)
      AND position < ALL(
        SELECT position FROM events WHERE at > now() - make_interval(days => %(days)s) ORDER BY 1 LIMIT 1)
      AND position > (
        SELECT coalesce(max((data ->> 'through')::bigint), 0) FROM events WHERE stream = %(own)s)
    ORDER BY position"""
# By a packet, by anything outside a flow, by a flow that is open or ended later, or by a watch's last look.
_STILL_NAMED = """
    SELECT DISTINCT (regexp_matches(data::text, '"([0-9a-f]{64})"', 'g'))[1] FROM events AS naming
    WHERE position > %(after)s
      AND (type = 'approval.requested' OR type <> 'task.model_replied' AND NOT EXISTS (
        SELECT FROM events WHERE flow = naming.flow AND type = 'flow.ended' AND position <= %(through)s)
        OR type = 'task.completed' AND flow IN (SELECT state ->> 'seen' FROM jobs WHERE NOT gone))"""
# Instructions and lists of tools are shared by many tasks, and are few.
_BLOBS = """
    SELECT blobs.hash, bool_or(is_file), octet_length(content) FROM (
        SELECT value ->> 'hash' AS named, true AS is_file
        FROM events, json_each(CASE WHEN json_typeof(data -> 'files') = 'object' THEN data -> 'files' END)
        WHERE flow = ANY(%(flows)s) AND type IN ('flow.started', 'flow.files_added')
        UNION
        SELECT data -> 'output' ->> 'page', true FROM events
        WHERE flow = ANY(%(flows)s) AND type = 'task.completed'
          AND data ->> 'type' IN ('watch_page', 'nothing')
        UNION
        SELECT value, true FROM events, json_array_elements_text(
            CASE WHEN json_typeof(data -> 'hashes') = 'array' THEN data -> 'hashes' END)
        WHERE flow = ANY(%(flows)s) AND type = 'task.blobs_used'
        UNION
        SELECT value, false FROM events, json_array_elements_text(
            CASE WHEN json_typeof(data -> 'brief') = 'array' THEN data -> 'brief' END)
        WHERE flow = ANY(%(flows)s) AND type = 'task.started'
        UNION
        SELECT value ->> 'hash', false FROM events, json_array_elements(
            CASE WHEN json_typeof(data -> 'pictures') = 'array' THEN data -> 'pictures' END)
        WHERE flow = ANY(%(flows)s) AND type IN ('task.started', 'task.tool_returned')
    ) AS theirs JOIN blobs ON blobs.hash IN (named, named || %(tombstone)s)
    WHERE content NOT IN ('', %(expired)b) GROUP BY blobs.hash"""
_TRANSCRIPTS = "SELECT position, type, data::text FROM events WHERE flow = %s AND type = ANY(%s)"
# By type, the field that only a model was shown, and what takes its place.
_ONLY_FOR_MODELS: dict[str, tuple[str, object]] = {
    ToolReturned.TYPE: ("result", {"text": EXPIRED}),
    ModelReplied.TYPE: ("raw", []),
    Transcribed.TYPE: ("material", EXPIRED),
}


async def prune(connection: Connection, days: int, *, dry_run: bool = False) -> LogPruned:
    """In batches, each with its own event, so that it can be stopped at any time. Returns their sum."""
    old = await rows_of(connection, _OLD, {"days": days, "own": PRUNED_STREAM})
    if not old:
        return LogPruned(days, 0, 0, 0, 0)
    pruning, done = _Pruning(connection, days, old[-1][1], dry_run), []
    await pruning.find_kept()
    for start in range(0, len(old), _FLOWS_AT_ONCE):
        batch = old[start : start + _FLOWS_AT_ONCE]
        async with connection.transaction() if dry_run else rewriting(connection):
            await pruning.find_kept()
            done.append(await pruning.take_from([flow for flow, _ in batch], batch[-1][1]))
    return LogPruned(days, old[-1][1], len(old), sum(d.attachments for d in done), sum(d.bytes for d in done))


class _Pruning:
    def __init__(self, connection: Connection, days: int, through: int, dry_run: bool) -> None:
        self._connection = connection
        self._days = days
        self._through = through
        self._dry_run = dry_run
        self._searched = 0
        self._kept: set[str] = set()
        self._counted: set[str] = set()

    async def find_kept(self) -> None:
        [(head,)] = await rows_of(self._connection, "SELECT max(position) FROM events")
        params = {"after": self._searched, "through": self._through}
        self._kept.update(digest for (digest,) in await rows_of(self._connection, _STILL_NAMED, params))
        self._searched = head

    async def take_from(self, flows: list[str], through: int) -> LogPruned:
        params = {"flows": flows, "tombstone": TOMBSTONE, "expired": EXPIRED.encode()}
        files = freed = 0
        for name, is_file, size in await rows_of(self._connection, _BLOBS, params):
            if name.removesuffix(TOMBSTONE) not in self._kept and name not in self._counted:
                self._counted.add(name)
                files, freed = files + is_file, freed + size
                if not self._dry_run:
                    await bury(self._connection, name, b"" if is_file else EXPIRED.encode())
        for flow in flows:
            freed += await self._shorten_transcripts(flow)
        pruned = LogPruned(self._days, through, len(flows), files, freed)
        if not self._dry_run:
            await self._connection.execute("DELETE FROM console_posts WHERE position <= %s", [through])
            await record(self._connection, PRUNED_STREAM, [pruned])
        return pruned

    async def _shorten_transcripts(self, flow: str) -> int:
        freed = 0
        for position, kind, stored in await rows_of(
            self._connection, _TRANSCRIPTS, [flow, [*_ONLY_FOR_MODELS]]
        ):
            data, (name, tombstone) = msgspec.json.decode(stored), _ONLY_FOR_MODELS[kind]
            if isinstance(data, dict) and data.get(name):
                shorter = to_json(data | {name: tombstone})
                freed += max(len(stored.encode()) - len(shorter.encode()), 0)
                if not self._dry_run:
                    await replace_data(self._connection, position, shorter)
        return freed
