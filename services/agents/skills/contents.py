"""A skill's files, for a task. What is kept back from the task is kept back here too."""

from kingclaw.company.skills.skill import text_of
from kingclaw.lib.documents import Document
from kingclaw.local.sandbox.launch import SANDBOX_FOLDER
from kingclaw.sdk import ToolContext
from kingclaw.sdk.images import keeps_rows_back
from proto.plan import FileRef
from services.agents.files.withheld import withheld

BASE_DIR = "{baseDir}"  # what OpenClaw's skills call their own folder


def inside(path: str) -> str:
    """A path as the skill lists it, from any of the ways in which its text may write it."""
    return path.removeprefix(f"{BASE_DIR}/").removeprefix(f"{SANDBOX_FOLDER}/").removeprefix("./")


def why_withheld(context: ToolContext, file: FileRef, content: bytes) -> str | None:
    if (text := text_of(content)) is not None:
        return withheld(context, file, Document("text", text))
    return keeps_rows_back(context) or withheld(context, file, Document("workbook", ""))  # it may be one
