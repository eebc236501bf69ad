"""What was kept out of the log, or taken out by its owner. The events say how much, and never what."""

from proto.events import Body

ERASED_STREAM, PRUNED_STREAM = "company-erased", "company-pruned"
ERASED, EXPIRED = "[erased]", "[expired]"  # the tombstones


class SecretRemoved(Body, frozen=True):
    """A tool's result held a key, which was blanked."""

    TYPE = "task.secret_removed"
    tool: str


class WordsErased(Body, frozen=True):
    TYPE = "company.erased"
    events: int
    files: int
    rows: int  # of working state, such as posts
    withdrawn: tuple[str, ...] = ()  # approvals


class LogPruned(Body, frozen=True):
    """The flows that had ended by position `through` have lost their attachments and prompts."""

    TYPE = "company.pruned"
    days: int
    through: int
    flows: int
    attachments: int
    bytes: int
