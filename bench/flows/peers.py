"""The same flow with no framework, on LangGraph and on DBOS. Each gives a function that runs one flow."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any, TypedDict
from uuid import uuid4

import msgspec
import openai
import uvloop

from bench.flows.shape import STAGES, task
from services.agents.model.openai_sdk import connect

RunFlow = Callable[[], Awaitable[object]]
POLL_SECONDS = 0.01


@cache
def _client(_: asyncio.AbstractEventLoop) -> openai.AsyncOpenAI:
    return connect(os.environ["OPENAI_BASE_URL"], "")


async def hang_up() -> None:
    await _client(asyncio.get_running_loop()).close()


async def ask(step: str, work: Mapping[str, str]) -> str:
    """By the quickest way through the SDK, and given all earlier work, as our tasks are."""
    messages = [{"role": "user", "content": "\n\n".join([*work.values(), task(step)])}]
    body = msgspec.json.encode({"model": "bench", "messages": messages})
    reply = await _client(asyncio.get_running_loop()).post("/chat/completions", content=body, cast_to=bytes)
    return str(msgspec.json.decode(reply)["choices"][0]["message"]["content"])


async def _in_stages(call: Callable[[str, dict[str, str]], Awaitable[str]]) -> str:
    work: dict[str, str] = {}
    for stage in STAGES:
        work = work | dict(
            zip(stage, await asyncio.gather(*(call(step, work) for step in stage)), strict=True)
        )
    return work["review"]


@asynccontextmanager
async def floor() -> AsyncIterator[RunFlow]:
    yield partial(_in_stages, ask)


@asynccontextmanager
async def langgraph() -> AsyncIterator[RunFlow]:
    """One key for each step, so that nothing is copied by a reducer."""
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    from langgraph.graph import START, StateGraph
    from psycopg.rows import dict_row
    from psycopg_pool import AsyncConnectionPool

    async def node(step: str, state: dict[str, Any]) -> dict[str, Any]:
        return {step: {"text": await ask(step, {name: work["text"] for name, work in state.items()})}}

    # A bare string would be written into every later checkpoint. A dict is stored once, as a blob.
    keys = {step: dict for stage in STAGES for step in stage}
    graph: Any = StateGraph(TypedDict("State", keys, total=False))
    before: list[str] = [START]
    for stage in STAGES:
        for step in stage:
            graph.add_node(f"write_{step}", partial(node, step))
            graph.add_edge(before if len(before) > 1 else before[0], f"write_{step}")
        before = [f"write_{step}" for step in stage]

    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(
        os.environ["KINGCLAW_DATABASE_URL"], min_size=10, kwargs=options, open=False
    ) as pool:
        # A saver runs one statement at a time, so concurrent flows take turns among several.
        savers = [AsyncPostgresSaver(pool) for _ in range(10)]
        await savers[0].setup()
        graphs = [graph.compile(checkpointer=saver) for saver in savers]

        async def run() -> object:
            thread = uuid4()
            config = {"configurable": {"thread_id": str(thread)}}
            return (await graphs[thread.int % 10].ainvoke({}, config, durability="sync"))["review"]

        yield run


@asynccontextmanager
async def _dbos(queued: bool, listens: bool) -> AsyncIterator[RunFlow]:
    from dbos import DBOS

    url = os.environ["KINGCLAW_DATABASE_URL"]
    DBOS(
        config={
            "name": "bench",
            "system_database_url": url,
            "log_level": "ERROR",
            "application_version": "1",
            "executor_id": uuid4().hex,
        }
    )
    step = DBOS.step(name="ask")(ask)

    @DBOS.workflow(name="task")
    async def one_task(name: str, work: dict[str, str]) -> str:
        return await step(name, work)

    async def hand_out(name: str, work: dict[str, str]) -> str:
        handle = await DBOS.enqueue_workflow_async("agents", one_task, name, work)
        return str(await handle.get_result(polling_interval_sec=POLL_SECONDS))

    @DBOS.workflow(name="flow")
    async def flow() -> str:
        return await _in_stages(hand_out if queued else step)

    DBOS.listen_queues(["agents"] if listens else [])
    await asyncio.to_thread(DBOS.launch)
    if listens:
        await DBOS.register_queue_async("agents", polling_interval_sec=POLL_SECONDS)
    try:
        yield flow
    finally:
        await asyncio.to_thread(DBOS.destroy)


dbos = partial(_dbos, queued=False, listens=False)


@asynccontextmanager
async def dbos_queued() -> AsyncIterator[RunFlow]:
    """The flow runs here, and each of its tasks in another process, as ours do."""
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert worker.stdout is not None
        await worker.stdout.readline()
        async with _dbos(queued=True, listens=False) as run:
            yield run
    finally:
        worker.kill()
        await worker.wait()


async def _work() -> None:
    async with _dbos(queued=True, listens=True):
        print("ready", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(_work())
