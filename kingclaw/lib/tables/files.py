"""A file to its tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kingclaw.errors import BadInput
from kingclaw.lib.files import decode
from kingclaw.lib.tables.cells import MAX_FILE_BYTES, Table
from kingclaw.lib.tables.delimited import read_delimited
from kingclaw.lib.tables.markup import is_markup, read_markup
from kingclaw.lib.tables.workbook import SIGNATURES, read_workbook


def read_tables(data: bytes) -> list[Table]:
    """At least one: the text's, or each sheet that is not empty. The content tells which, not the name."""
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"it is larger than {MAX_FILE_BYTES >> 20} MiB; keep only the part you need")
    tables = read_workbook(data) if data.startswith(SIGNATURES) else _read_text(data)
    if not (tables := [table for table in tables if table.rows]):
        raise BadInput("the file is empty")
    return tables


def _read_text(data: bytes) -> list[Table]:
    if (text := decode(data)) is None:
        raise BadInput("this is not UTF-8, UTF-16 or Big5 text; save it as CSV UTF-8")
    return read_markup(text) if is_markup(text) else [read_delimited(text)]


def only(tables: list[Table], fits: Callable[[Table], bool]) -> Table:
    """The one sheet that fits. With none, the longest, whose reader will say what it lacks."""
    fitting = [table for table in tables if fits(table)]
    if len(fitting) > 1:
        names = ", ".join(repr(table.sheet) for table in fitting[:5])
        raise BadInput(f"the sheets {names} could each be meant; keep one, and delete or hide the others")
    return max(fitting or tables, key=lambda table: len(table.rows))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name before any complaint about it."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
