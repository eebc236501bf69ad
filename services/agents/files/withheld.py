"""What a task may not read: rows past its as-of date, and those that a team keeps back from it."""

import re

from kingclaw.lib.documents import Document
from kingclaw.sdk import FlowData, ToolContext
from kingclaw.sdk.images import keeps_rows_back
from kingclaw.views.files import is_named_as_table
from proto.plan import DATA, FileRef

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    rf"\d[-/.]\d\d?[-/.]\d{{1,4}}|\d ?月 ?\d\d? ?日|\b(?:19|20)\d\d[01]\d[0-3]\d|\b\d\d?/\d\d?"
    rf"|\b{_MONTH} \d\d?(?:, \d{{4}})?|\d[- ]{_MONTH}[- ]\d{{2,4}}"
)
# In a PDF's text, each cell of a table may be on a line of its own.
_DATED_FIGURE = re.compile(rf"(?:{_DATE})(?!\d)\D{{1,20}}\d", re.I)
_ROW_OF_FIGURES = re.compile(r"^(?=[^\n]*\d[.,]?\d[.,]?\d)[\d\W]{3,200}?$", re.MULTILINE)
_CELL_OF_FIGURES = re.compile(r" \| \D{0,4}\d")
_LEAST_ROWS = 5


def withheld(context: ToolContext, file: FileRef, document: Document) -> str | None:
    """Why this task may not read the file's text. `file` may be a member of a zip."""
    flow = context.flow
    is_table = is_named_as_table(file.name) or document.kind == "workbook"
    if flow.as_of and (is_table or file == flow.files.get(DATA)):
        return "this table may hold rows past the as-of date; use the tools that query it"
    for data in context.company.teams.every(FlowData, even_off=True):
        held = flow.files.get(data.name)
        if held and held.hash == file.hash and (reason := data.withheld(context)):
            return reason
    reason = keeps_rows_back(context)
    is_notes = file.name.lower().endswith(".txt") and document.kind == "text"
    return reason if reason and ((is_table and not is_notes) or may_hold_rows(document)) else None


def may_hold_rows(document: Document) -> bool:
    if document.kind == "zip":  # its text is a list of names
        return False
    if document.kind in ("word", "slides") and _CELL_OF_FIGURES.search(document.text):
        return True
    return any(len(each.findall(document.text)) >= _LEAST_ROWS for each in (_DATED_FIGURE, _ROW_OF_FIGURES))
