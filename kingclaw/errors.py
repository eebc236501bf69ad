"""Errors meant for people: each message names its cause, and is shown without a traceback."""

import difflib
from collections.abc import Iterable


class KingClawError(Exception):
    code = 500


class BadInput(KingClawError):
    """A file, setting or request is wrong. Nothing was started or changed."""

    code = 400


class NotSetUp(BadInput):
    """A step of the set-up, which the message names, has yet to be run."""


class Ambiguous(BadInput):
    """A value could mean two things. An earlier release took it for one, and may have stored it."""


class NotFound(KingClawError):
    """No flow, task, approval, role or order has that name."""

    code = 404


class Conflict(KingClawError):
    """The request does not fit the present state, such as deciding an approval twice."""

    code = 409


class Unreadable(KingClawError):
    """The log holds an event that makes no sense of its flow."""


class Unavailable(KingClawError):
    """A server or service cannot be reached or started. Trying again may work."""

    code = 503


def from_code(code: int, message: str) -> KingClawError:
    kinds = {kind.code: kind for kind in (BadInput, NotFound, Conflict, Unavailable)}
    return kinds.get(code, KingClawError)(message)


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `what`, with the nearest match or else the choices."""
    choices = sorted(known)
    name = name[:80]
    spellings = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.7):
        return f"unknown {what} {name!r}; did you mean {spellings[near[0]]!r}?"
    return f"unknown {what} {name!r}; choose from: {', '.join(choices) or '(none)'}"


def no_such(what: str, wanted: str, hint: str = "") -> NotFound:
    return NotFound(f"no {what} has the id {wanted[:80]!r}{hint}")
