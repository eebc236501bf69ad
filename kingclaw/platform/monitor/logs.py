"""Logs are JSON lines on stderr, with the ids of the work in hand and without the environment's secrets."""

import json
import logging
import re
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import structlog
from structlog.typing import EventDict, WrappedLogger

from kingclaw.errors import BadInput, unknown
from kingclaw.platform.secrets import SHORTEST, Secrets, passwords_in
from kingclaw.platform.settings import Settings

_LEVELS = ("debug", "info", "warning", "error")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|WEBHOOK")

counts: Counter[str] = Counter()  # of lines, by level


def configure_logging(settings: Settings) -> None:
    level = (settings.get("KINGCLAW_LOG_LEVEL") or "warning").lower()
    if level not in _LEVELS:
        raise BadInput(unknown("KINGCLAW_LOG_LEVEL", level, _LEVELS))
    secrets, by_form = _secrets(settings.environ), Secrets()

    def render(_: WrappedLogger, method: str, entry: EventDict) -> str:
        counts[entry["level"]] += 1
        line = json.dumps(entry, ensure_ascii=False, default=str)
        for secret in secrets:
            line = line.replace(secret, "[secret]")
        # A traceback may quote a key that is not ours. As data, so that the line stays JSON.
        return json.dumps(by_form.blank_data(json.loads(line)), ensure_ascii=False)

    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Printer(),
    )
    # Libraries warn of every reconnection; what matters of that is reported by our own code.
    logging.disable(logging.NOTSET if level == "debug" else logging.WARNING)
    logging.lastResort = _Forward(logging.WARNING)


class _Printer:
    def msg(self, line: str) -> None:
        # Its file may be on a disk that is full, and an error here would end the loop that tried to log.
        with suppress(OSError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = exception = critical = msg


class _Forward(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().log(
            min(record.levelno // 10 * 10, logging.ERROR),
            "library_message",
            library=record.name,
            message=record.getMessage(),
            exc_info=record.exc_info,
        )


def _secrets(environ: Mapping[str, str]) -> list[str]:
    """As they would stand in a line of JSON, the longest first."""
    found = {value.strip() for name, value in environ.items() if _SECRET_NAME.search(name)}
    found |= passwords_in(environ.values())
    written = (json.dumps(s, ensure_ascii=False)[1:-1] for s in found if len(s) >= SHORTEST)
    return sorted(written, key=len, reverse=True)
