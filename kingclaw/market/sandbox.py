"""Running a strategy that a model wrote, in an interpreter of its own with no way out."""

import reprlib
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import msgspec
from pydantic_monty import (
    Monty,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySession,
    MontySyntaxError,
)

from kingclaw.errors import BadInput
from kingclaw.market.bars import Bar

MAX_CODE_BYTES = 64 * 2**10
MAX_MEMORY_BYTES = 256 * 2**20
MAX_BAR_SECONDS = 2.0
MAX_TOTAL_SECONDS = 120.0
MODULES = (
    "bisect, collections, copy, dataclasses, datetime, decimal, functools, itertools, json, math, random, "
    "re, statistics, typing"
)

RULES = f"""\
A strategy is Python source that defines `on_bar(bar) -> float`. It is called once per bar, oldest first. \
`bar` is a dict with `time` (ISO 8601 text), `open`, `high`, `low`, `close` and `volume`. On every path, \
warm-up included, return the wanted position as a fraction of equity: 1 is fully long, 0 flat, -1 fully \
short. A change is filled at the next bar's open and pays costs; return the same number to keep a position. \
There are no stop or limit orders: to exit, return 0. Only the current bar is passed, so keep history and \
state in module-level variables. The interpreter runs a subset of Python: no `del` (use `pop` or a \
`deque`), `yield`, `globals()`, attributes on functions, or decorators on methods (such as `@property`). \
You can import {MODULES}; there is no numpy, pandas or other package. \
There are no files, network or clock, `random` is seeded, and prints are discarded. \
Limits: {MAX_CODE_BYTES // 2**10} KiB of code, {MAX_BAR_SECONDS:g} s per bar, \
{MAX_TOTAL_SECONDS:g} s in all, {MAX_MEMORY_BYTES // 2**20} MiB of memory."""

# The interpreter names each piece of code by its turn, and the strategy goes first.
_STRATEGY_FILE = "<python-input-0>"


class StrategyError(BadInput):
    """The strategy is at fault. The message tells its author where and why."""


class Stopped(BadInput):
    """The caller asked for the run to stop."""


def wanted_positions(
    code: str, bars: Iterable[Bar], stop: threading.Event | None = None, *, can_short: bool = True
) -> list[float]:
    """What `on_bar` wants after each bar. A bar enters the sandbox only once the one before is answered."""
    if len(code.encode(errors="replace")) > MAX_CODE_BYTES:
        raise StrategyError(f"the strategy is larger than {MAX_CODE_BYTES // 2**10} KiB")
    deadline = time.monotonic() + MAX_TOTAL_SECONDS

    with _session() as session:

        def run(source: str, when: str, **inputs: object) -> Any:
            if stop is not None and stop.is_set():
                raise Stopped("the backtest was stopped")
            if time.monotonic() > deadline:
                raise StrategyError(
                    f"the strategy used up its {MAX_TOTAL_SECONDS:g} s {when}; do less work per bar"
                )
            try:
                return session.feed_run(source, inputs=inputs, print_callback=lambda stream, text: None)
            except MontyError as error:
                raise StrategyError(
                    f"the strategy failed {when}{_place(error, code)}: {_reason(error)}"
                ) from None

        run(code, "while loading", __name__="strategy")  # as on import, a main block is skipped
        if not run(
            "try:\n on_bar; _found = True\nexcept NameError:\n _found = False\n_found", "while loading"
        ):
            raise StrategyError("the strategy does not define on_bar(bar) at the top level")
        positions = []
        for bar in bars:
            when = f"on the bar of {bar.time}"
            positions.append(
                _position(run("on_bar(__bar__)", when, __bar__=msgspec.structs.asdict(bar)), when)
            )
            if positions[-1] < 0 and not can_short:
                raise StrategyError(
                    f"on_bar returned {positions[-1]:g} {when}; this instrument cannot be sold short, "
                    "so return a number from 0 to 1"
                )
        return positions


@contextmanager
def _session() -> Iterator[MontySession]:
    # The sandbox's own timer stands still while it prints, so the pool keeps a second one.
    with (
        Monty(max_processes=1, request_timeout=2 * MAX_BAR_SECONDS) as pool,
        pool.checkout(
            limits={
                "max_feed_duration_secs": MAX_BAR_SECONDS,
                "max_memory": MAX_MEMORY_BYTES,
                # Each caught NameError counts as one, and the default allows fewer than there are bars.
                "max_suspensions": 10**6,
            },
            # No host handler is given, so asking for the time is an error.
            os_policy={"datetime": "call_host", "sleep": "zero", "random_start": {"seed": 0}},
        ) as session,
    ):
        yield session


def _position(value: object, when: str) -> float:
    if isinstance(value, Decimal) and value.is_finite():
        value = float(value)
    if isinstance(value, int | float) and -1 <= value <= 1:
        return float(value) + 0.0  # no negative zero
    try:
        shown = reprlib.repr(value)
    except ValueError:  # an integer with too many digits to print
        shown = "a huge number"
    raise StrategyError(f"on_bar returned {shown} {when}; every path must return a number from -1 to 1")


def _place(error: MontyError, code: str) -> str:
    frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
    if not (lines := [frame.line for frame in frames if frame.filename == _STRATEGY_FILE]):
        return ""
    source = "".join(code.split("\n")[lines[-1] - 1 : lines[-1]]).strip()
    return f", at line {lines[-1]}" + (f" (`{source[:120]}`)" if source else "")


def _reason(error: MontyError) -> str:
    cause = error.exception()
    if isinstance(cause, TimeoutError) or (isinstance(error, MontyCrashedError) and error.timed_out):
        return f"it ran past the time limit of {MAX_BAR_SECONDS:g} s; look for an endless loop"
    if isinstance(cause, MemoryError):
        return f"it used more than {MAX_MEMORY_BYTES // 2**20} MiB of memory"
    if isinstance(error, MontySyntaxError):
        return f"SyntaxError: {error}"
    return str(error)[:300]
