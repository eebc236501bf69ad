"""What he is shown when a request fails: the cause in his language, and what he typed."""

from typing import NamedTuple

import structlog
from aiohttp import web

from kingclaw.errors import BadInput, Conflict, KingClawError, NotFound, Unavailable, Unreadable
from kingclaw.lib.words import Words
from kingclaw.present.failures import is_readable

logger = structlog.get_logger()

_KINDS = {
    NotFound: "not_found",
    Conflict: "conflict",
    BadInput: "refused",
    Unavailable: "unavailable",
    Unreadable: "damaged",
}
_OF_HTTP = {404: "not_found", 405: "not_found", 413: "too_large"}


class Failure(NamedTuple):
    status: int
    title: str
    text: str
    detail: str = ""  # in code's own words, which he may be unable to read


def explain(error: Exception, request: web.Request, words: Words) -> Failure:
    if isinstance(error, web.HTTPException):
        kind, status, reason = _OF_HTTP.get(error.status, "refused"), error.status, ""
    elif isinstance(error, KingClawError):
        kind = next((name for each, name in _KINDS.items() if isinstance(error, each)), "failed")
        status, reason = error.code, str(error)
    else:
        logger.error("page_failed", path=request.path, exc_info=error)
        kind, status, reason = "failed", 500, ""
    title, advice = words(f"console_error.{kind}"), words(f"console_error.{kind}_advice")
    if kind == "unavailable" and request.method == "POST":
        advice = words("console_error.unknown_outcome")
    if reason and status < 500 and is_readable(reason, words):
        return Failure(status, title, reason)
    return Failure(status, title, advice, reason)
