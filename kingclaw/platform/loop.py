"""The one shape of background work: do it when woken, and on a sweep in case a wake-up was lost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import structlog

from kingclaw.errors import KingClawError

SWEEP_SECONDS = 2.0

logger = structlog.get_logger()


async def until_woken(woken: asyncio.Event, seconds: float = SWEEP_SECONDS) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await woken.wait()
    woken.clear()


@asynccontextmanager
async def repeating(
    name: str,
    work: Callable[[], Awaitable[object]],
    woken: asyncio.Event | None = None,
    *,
    every: float = SWEEP_SECONDS,
    rest: float = 0.0,
) -> AsyncIterator[None]:
    """Repeat `work` while the block runs. `rest` is a pause after each round, to gather larger batches."""
    signal = woken or asyncio.Event()

    async def repeat() -> None:
        while True:
            try:
                await work()
            except Exception as error:
                expected = isinstance(error, KingClawError)
                logger.error("background_work_failed", work=name, error=str(error), exc_info=not expected)
                await asyncio.sleep(min(every, 1.0))
            await asyncio.sleep(rest)
            await until_woken(signal, every)

    task = asyncio.create_task(repeat(), name=name)
    try:
        yield
    finally:
        await stop(task)


async def stop(*tasks: asyncio.Task[object]) -> None:
    """Cancel tasks and wait for them. A library's time-out can swallow one cancellation, so insist."""
    pending = set(tasks)
    while pending:
        for task in pending:
            task.cancel()
        _, pending = await asyncio.wait(pending, timeout=1)
