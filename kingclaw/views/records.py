"""The company's own records as tables. No memory, transcript, deliverable or message is among them."""

from collections.abc import Collection
from datetime import datetime, tzinfo

from kingclaw.lib.sql.frame import Frame, Kind
from kingclaw.platform.log.store import EventLog
from kingclaw.views.flows import list_flows

MAX_FLOWS, MAX_CALLS = 10_000, 200_000


def _columns(text: str, times: str, counts: str = "") -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(text.split(), "VARCHAR")
    kinds.update(dict.fromkeys(times.split(), "TIMESTAMP"))
    kinds.update(dict.fromkeys(counts.split(), "BIGINT"))
    return kinds | {"rehearsal": "BOOLEAN"}


RECORDS = {
    # Released: the parameter `symbol` is a column.
    "flows": _columns("id order_name title symbol status", "created_at updated_at"),
    "tasks": _columns("id flow step role kind status error_code", "created_at ended_at"),
    "approvals": _columns("id flow kind title status", "requested_at decided_at"),
    "model_calls": _columns(
        "flow role model outcome", "called_at", "input_tokens cached_tokens output_tokens"
    ),
}
_CALLS = """
    SELECT flow, actor,
        (SELECT data ->> 'model' FROM events AS asked
         WHERE asked.stream = call.stream AND asked.version < call.version AND type = 'task.model_requested'
         ORDER BY version DESC LIMIT 1),
        replace(type, 'task.model_', ''), at, data -> 'usage', rehearsal
    FROM events AS call WHERE type IN ('task.model_replied', 'task.model_failed')
    ORDER BY position DESC LIMIT %s"""


async def record_frames(log: EventLog, names: Collection[str], zone: tzinfo) -> list[Frame]:
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in RECORDS}
    flows = await list_flows(log, None, MAX_FLOWS) if {*names} - {"model_calls"} else []
    for f in flows:
        title = None if f.is_turn else f.title  # a turn's title is what he said
        rows["flows"].append(
            (f.id, f.order, title, f.params.get("symbol"), f.status, f.created_at, f.updated_at, f.rehearsal)
        )
        rows["tasks"] += [
            (
                t.id,
                f.id,
                t.step,
                t.role,
                t.kind,
                t.status,
                t.error_code,
                t.created_at,
                t.ended_at,
                f.rehearsal,
            )
            for t in f.tasks
        ]
        rows["approvals"] += [
            (a.id, f.id, a.kind, a.title, a.status, a.requested_at, a.decided_at, f.rehearsal)
            for a in f.approvals
        ]
    if "model_calls" in names:
        tokens = ("input_tokens", "cached_tokens", "output_tokens")
        rows["model_calls"] = [
            (*call, *(usage.get(kind, 0) for kind in tokens), rehearsal)
            for *call, usage, rehearsal in await log.database.query(_CALLS, [MAX_CALLS])
        ]

    def local(value: object) -> object:
        return value.astimezone(zone).replace(tzinfo=None) if isinstance(value, datetime) else value

    frames = []
    for name in names:
        count, most, what = (
            (len(rows[name]), MAX_CALLS, "calls")
            if name == "model_calls"
            else (len(flows), MAX_FLOWS, "flows")
        )
        notes = [f"it covers only the newest {most:,} {what}"] if count == most else []
        frames.append(Frame.of(name, RECORDS[name], [[*map(local, row)] for row in rows[name]], notes))
    return frames
