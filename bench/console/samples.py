"""Runs one real flow of each kind, and keeps all that it wrote."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from kingclaw.client import Client
from kingclaw.platform.log.reading import COLUMNS, event_from
from kingclaw.platform.log.store import EventLog
from kingclaw.teams.quant.market.sample import sample_csv
from kingclaw.teams.quant.score.calls import Call
from kingclaw.teams.quant.score.ledger import open_calls
from kingclaw.views.budgets import COUNTERS
from proto.events import Event
from proto.views import Flow

CONVERSATION = "console"
# Of every 100 flows. The other samples are the newest flows, and occur once.
MIX = {"turn": 45, "job": 20, "task": 15, "question": 7, "quant": 6, "content": 5, "discussion": 2}
POST_COLUMNS = "key, at, in_chat, topic, post"
_POSTS = f"SELECT {POST_COLUMNS} FROM console_posts WHERE position > %s ORDER BY sequence"

Accounts = dict[tuple[str, str], list[int]]
Post = tuple[Any, ...]  # of `POST_COLUMNS`


@dataclass
class Sample:
    flow: Flow
    events: list[Event]  # with its notes in memory, and its job's run
    posts: list[Post]  # in Chat and Notices
    spent: Accounts
    calls: list[Call]  # that a scorecard counts


async def run_samples(client: Client, log: EventLog) -> tuple[list[Event], dict[str, Sample]]:
    """With the events that came before them all, such as the jobs."""
    job = await client.add_job("secretary", "整理今天該注意的事。", cron="0 8 * * *", name="每日提醒")
    prices = {"data": await client.upload("prices.csv", sample_csv(datetime.now(UTC).date()))}

    async def turn() -> Flow:
        await client.chat("謝謝，今天辛苦了", conversation=CONVERSATION)
        return (await client.flows(limit=1))[0]

    async def job_run() -> Flow:
        return await client.flow((await client.run_job(job.id)).flow or "")

    def quant(symbol: str) -> Awaitable[Flow]:
        return client.run("quant", params={"symbol": symbol}, files=prices)

    def content(request: str) -> Awaitable[Flow]:
        return client.run("content", params={"request": request})

    starts: dict[str, Callable[[], Awaitable[Flow]]] = {
        "turn": turn,
        "job": job_run,
        "task": lambda: client.spawn("finance_researcher", "整理本週半導體產業的重要消息。"),
        "question": lambda: client.ask("copywriter", "這句標語還能再短一點嗎？"),
        "quant": lambda: quant("2317.TW"),
        "content": lambda: content("高山烏龍春茶的上市貼文"),
        "discussion": lambda: client.discuss("marketing", "母親節檔期要主打禮盒還是單罐？"),
        "approved quant": lambda: quant("2454.TW"),
        "open content": lambda: content("中秋禮盒的預購貼文"),
        "open quant": lambda: quant("2330.TW"),
    }
    position, samples = await _at_rest(log), {}
    opening = await _events(log, 0)
    for name, start in starts.items():
        before, flow = await _accounts(log), await client.wait((await start()).id)
        if flow.pending and not name.startswith("open"):
            # Each strategy that he approves is followed on paper from then on, and he keeps only a few.
            await (client.reject if name == "quant" else client.approve)(flow.pending[0].id)
            flow = await client.wait(flow.id)
        if flow.failed or flow.status not in ("completed", "rejected", "awaiting_approval"):
            raise RuntimeError(f"the sample {name} is {flow.status}: {flow.escalation or flow.reason}")
        reached = await _at_rest(log)
        calls = [versions[-1] for versions in await open_calls(log, ()) if versions[0].flow == flow.id]
        spent = _difference(await _accounts(log), before)
        posts = await log.database.query(_POSTS, [position])
        samples[name], position = Sample(flow, await _events(log, position), posts, spent, calls), reached
    return opening, samples


async def _at_rest(log: EventLog) -> int:
    """Notes, and the end of a job's run, follow a flow by a sweep at most."""
    while True:
        position = await log.head()
        await asyncio.sleep(2.5)
        if position == await log.head():
            return position


async def _events(log: EventLog, after: int) -> list[Event]:
    statement = f"SELECT {COLUMNS} FROM events WHERE position > %s ORDER BY position"
    return [*map(event_from, await log.database.query(statement, [after]))]


async def _accounts(log: EventLog) -> Accounts:
    rows: list[Any] = await log.database.query(f"SELECT budget, period, {', '.join(COUNTERS)} FROM accounts")
    return {(budget, period): used for budget, period, *used in rows}


def _difference(after: Accounts, before: Accounts) -> Accounts:
    return {
        key: [now - then for now, then in zip(used, before.get(key, [0] * len(used)), strict=True)]
        for key, used in after.items()
        if used != before.get(key)
    }
