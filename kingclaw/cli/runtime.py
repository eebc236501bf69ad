"""What every command runs in: an event loop, signals, and logging."""

import asyncio
import functools
import inspect
import signal
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
import uvloop

from kingclaw.platform.settings import Settings

if TYPE_CHECKING:
    from kingclaw.platform.monitor.server import Monitor

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Limit = Annotated[int, typer.Option(min=1, max=100_000, help="How many of the newest flows to cover.")]


def group(description: str, *commands: Callable[..., Any]) -> typer.Typer:
    """Each function becomes the command of its name, less any trailing underscore."""
    app = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    add_commands(app, *commands)
    return app


def add_commands(app: typer.Typer, *commands: Callable[..., Any]) -> None:
    for command in commands:
        name = command.__name__.rstrip("_").replace("_", "-")
        app.command(name)(_blocking(command) if inspect.iscoroutinefunction(command) else command)


def _blocking(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        run_to_end(command(**arguments))

    return run


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """A command that asks questions runs each step in this, since Ctrl-C must also end a question."""
    received: list[int] = []
    handlers = {number: signal.getsignal(number) for number in _SIGNALS}
    try:
        return uvloop.run(_until_signalled(work, received))
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise typer.Exit(128 + (received or [signal.SIGINT])[0]) from None
    finally:
        for number, handler in handlers.items():  # uvloop leaves its own, which then swallow the signal
            signal.signal(number, handler)


async def _until_signalled(work: Coroutine[Any, Any, T], received: list[int]) -> T:
    """A signal cancels the command, so that it lets go of its tasks and servers. A second one hurries it."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None

    def on_signal(number: int) -> None:
        received.append(number)
        task.cancel()

    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            loop.add_signal_handler(number, on_signal, number)
    return await work


@asynccontextmanager
async def monitoring(settings: Settings, services: Sequence[str]) -> AsyncIterator["Monitor | None"]:
    """Probes and metrics, if KINGCLAW_LISTEN asks for them."""
    if address := settings.get("KINGCLAW_LISTEN"):
        from kingclaw.platform.monitor.server import Monitor

        monitor = Monitor(services)
        async with monitor.listening(address):
            yield monitor
    else:
        yield None
