"""Running a strategy that a model wrote, in an interpreter of its own with no way out."""

import re
import reprlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import partial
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
from kingclaw.teams.quant.market.bars import Bar
from kingclaw.teams.quant.market.source import BUSIEST_LOOP, LAST_LINE, TRACER, traced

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
short (an error on spot crypto, which cannot be sold short). \
A change is filled at the next bar's open and pays costs; return the same number to keep a position. \
There are no stop or limit orders: to exit, return 0. Only the current bar is passed, so keep history and \
state in module-level variables. The interpreter runs a subset of Python: no `del` (use `pop` or a \
`deque`), `yield`, `globals()`, attributes on functions, or decorators on methods (such as `@property`). \
You can import {MODULES}; there is no numpy, pandas or other package. \
There are no files, network or clock, `random` is seeded, and prints are discarded. \
Limits: {MAX_CODE_BYTES // 2**10} KiB of code, {MAX_BAR_SECONDS:g} s per bar, \
{MAX_TOTAL_SECONDS:g} s in all, {MAX_MEMORY_BYTES // 2**20} MiB of memory."""

# The interpreter names each piece of code by its turn, and the strategy goes first.
_STRATEGY_FILE = "<python-input-0>"
_DEFINES_ON_BAR = "try:\n on_bar; _found = True\nexcept NameError:\n _found = False\n_found"
_LOADING = "while loading"


class StrategyError(BadInput):
    """The strategy is at fault. The message tells its author where and why."""


class Stopped(BadInput):
    """The caller asked for the run to stop."""


class _Fault(Exception):
    def __init__(self, what: str, why: str, error: MontyError | None = None) -> None:
        self.what, self.why, self.error = what, why, error


class _Run(msgspec.Struct):
    session: MontySession
    deadline: float
    stop: threading.Event | None

    def feed(self, source: str, when: str, **inputs: object) -> Any:
        if self.stop is not None and self.stop.is_set():
            raise Stopped("the backtest was stopped")
        if time.monotonic() > self.deadline:
            raise StrategyError(
                f"the strategy used up its {MAX_TOTAL_SECONDS:g} s {when}; do less work per bar"
            )
        try:
            return self.session.feed_run(source, inputs=inputs, print_callback=lambda stream, text: None)
        except MontyError as error:
            raise _Fault(f"the strategy failed {when}", _reason(error), error) from None

    def load(self, code: str) -> None:
        self.feed(code, _LOADING, __name__="strategy")  # as on import, a main block is skipped

    def position(self, bar: Bar, can_short: bool) -> float:
        when = f"on the bar of {bar.time}"
        return _position(
            self.feed("on_bar(__bar__)", when, __bar__=msgspec.structs.asdict(bar)), when, can_short
        )


def wanted_positions(
    code: str, bars: Iterable[Bar], stop: threading.Event | None = None, *, can_short: bool = True
) -> list[float]:
    """What `on_bar` wants after each bar. A bar enters the sandbox only once the one before is answered."""
    if len(code.encode(errors="replace")) > MAX_CODE_BYTES:
        raise StrategyError(f"the strategy is larger than {MAX_CODE_BYTES // 2**10} KiB")
    deadline = time.monotonic() + MAX_TOTAL_SECONDS
    fed, positions = [], []
    try:
        with _session() as session:
            run = _Run(session, deadline, stop)
            run.load(code)
            if not run.feed(_DEFINES_ON_BAR, _LOADING):
                raise StrategyError("the strategy does not define on_bar(bar) at the top level")
            for bar in bars:
                fed.append(bar)
                positions.append(run.position(bar, can_short))
    except _Fault as fault:
        line = _line(fault.error, code) or _line_by_replay(code, fed, fault, deadline, stop)
        raise StrategyError(f"{fault.what}{_place(code, line)}: {fault.why}") from None
    return positions


def _line_by_replay(
    code: str, bars: list[Bar], fault: _Fault, deadline: float, stop: threading.Event | None
) -> int:
    """A time-out or a bad value has no traceback. Runs repeat, so a traced one finds the line, or 0."""
    if (marked := traced(code)) is None:
        return 0
    with _session() as session, suppress(_Fault, StrategyError):
        run = _Run(session, deadline, stop)
        run.feed(TRACER, _LOADING)
        steps: list[Callable[[], object]]
        steps = [partial(run.load, marked), *(partial(run.position, bar, True) for bar in bars)]
        for step in steps[:-1]:
            step()
        run.feed(f"{LAST_LINE} = 0", _LOADING)
        with suppress(_Fault):
            steps[-1]()
        line = run.feed(BUSIEST_LOOP if fault.error and _timed_out(fault.error) else LAST_LINE, _LOADING)
        return line if isinstance(line, int) else 0
    return 0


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


def _position(value: object, when: str, can_short: bool) -> float:
    if isinstance(value, Decimal) and value.is_finite():
        value = float(value)
    if isinstance(value, int | float) and -1 <= value <= 1:
        if value < 0 and not can_short:
            why = "this instrument cannot be sold short, so return a number from 0 to 1"
            raise _Fault(f"on_bar returned {value:g} {when}", why)
        return float(value) + 0.0  # no negative zero
    try:
        shown = reprlib.repr(value)
    except ValueError:  # an integer with too many digits to print
        shown = "a huge number"
    raise _Fault(f"on_bar returned {shown} {when}", "every path must return a number from -1 to 1")


def _line(error: MontyError | None, code: str) -> int:
    """From the traceback, or 0."""
    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return 0
    line = next((frame.line for frame in reversed(error.traceback()) if frame.filename == _STRATEGY_FILE), 0)
    # An unbound name that begins a statement is blamed on the statement before.
    if isinstance(error.exception(), NameError) and (name := re.search(r"'(\w+)'", str(error))):
        return line if name[1] in re.findall(r"\w+", _text(code, line)) else 0
    return line


def _text(code: str, line: int) -> str:
    return "".join(code.split("\n")[line - 1 : line]).strip()


def _place(code: str, line: int) -> str:
    if not line:
        return ""
    return f", at line {line}" + (f" (`{text[:120]}`)" if (text := _text(code, line)) else "")


def _timed_out(error: MontyError) -> bool:
    return isinstance(error.exception(), TimeoutError) or (
        isinstance(error, MontyCrashedError) and error.timed_out
    )


def _reason(error: MontyError) -> str:
    if _timed_out(error):
        return f"it ran past the time limit of {MAX_BAR_SECONDS:g} s; look for an endless loop"
    if isinstance(error.exception(), MemoryError):
        return f"it used more than {MAX_MEMORY_BYTES // 2**20} MiB of memory"
    if isinstance(error, MontySyntaxError):
        return f"SyntaxError: {error}"
    return str(error)[:300]
