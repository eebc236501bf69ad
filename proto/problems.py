"""What is wrong with the company as a whole, such as a full disk. Any service writes these streams."""

import hashlib

import msgspec

from proto.base import Record
from proto.events import Body

# The kinds that more than one module needs to name.
DISK_LOW, DISK_FULL = "disk_low", "disk_full"
CLOCK_JUMPED, CLOCKS_DIFFER = "clock_jumped", "clocks_differ"


class Problem(Record, frozen=True):
    """There is one at a time of each `kind` and `subject`. `details` fill in the words of its kind."""

    kind: str
    subject: str = ""
    details: dict[str, str] = msgspec.field(default_factory=dict)


def problem_stream(kind: str, subject: str) -> str:
    return f"problem-{kind}-{hashlib.sha256(subject.encode()).hexdigest()[:12]}"


class ProblemOpened(Body, frozen=True):
    TYPE = "problem.opened"
    problem: Problem


class ProblemChanged(Body, frozen=True):
    """Its details are new. He is not told until the next reminder."""

    TYPE = "problem.changed"
    problem: Problem


class ProblemContinued(Body, frozen=True):
    """It has lasted another day."""

    TYPE = "problem.continued"
    problem: Problem


class ProblemClosed(Body, frozen=True):
    TYPE = "problem.closed"
    problem: Problem


class CheckRequested(Body, frozen=True):
    """The intent of a call that no task makes, to see whether an outage is over. Its stream is its own."""

    TYPE = "problem.check_requested"
    subject: str
