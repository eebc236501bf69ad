"""What the log holds of a flow's repository."""

from kingclaw.sdk import TeamStream
from proto.base import Record
from proto.events import Body

REPOSITORIES = TeamStream("repositories")


class Fetched(Body, frozen=True):
    """The CEO service's answer to the task that opens a repository: a commit, or else a `problem`."""

    TYPE = "team.repositories.fetched"
    task: str
    repository: str
    branch: str = ""
    commit: str = ""
    # After `sha256:`, since `prune` keeps for ever a blob whose bare hash stands outside a flow.
    snapshot: str = ""
    problem: str = ""


class Base(Body, frozen=True):
    """What the flow's edits are made on. The first in a flow counts."""

    TYPE = "task.repository_opened"
    repository: str  # its name in company.toml, which a zip's need not be in
    commit: str  # for a zip, that of `Commit()` with its files
    snapshot: str
    branch: str = ""
    zip: str = ""  # the name of the file that he sent, if that is where it came from
    blanked: tuple[str, ...] = ()  # the files that had a key taken out, which cannot be changed


class Edit(Record, frozen=True):
    path: str
    mode: str = ""
    blob: str = ""  # the whole file as it now is. Empty if it is deleted


class Edited(Body, frozen=True):
    TYPE = "task.repository_edited"
    edits: tuple[Edit, ...]
