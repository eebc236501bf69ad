"""A workbook's visible sheets to rows."""

import io
from datetime import date, time, timedelta

from kingclaw.errors import BadInput
from kingclaw.lib.tables.cells import Row, Table, add_row

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SECONDS, MEBIBYTES = 60, 1024


def read_workbook(data: bytes) -> list[Table]:
    from kingclaw.platform.subprocess_call import Stopped, subprocess_call

    # A sheet is laid out as a full grid, so one stray cell in a far corner asks for gigabytes.
    try:
        return subprocess_call(_sheets, data, SECONDS, MEBIBYTES)
    except Stopped as error:
        raise BadInput(
            f"reading this workbook {error}; delete stray cells far from the table, or save the sheet as CSV"
        ) from None


def _sheets(data: bytes) -> list[Table]:
    import python_calamine as calamine

    tables = []
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if (sheet.typ, sheet.visible) != (
                calamine.SheetTypeEnum.WorkSheet,
                calamine.SheetVisibleEnum.Visible,
            ):
                continue
            grid = book.get_sheet_by_name(sheet.name)
            rows: list[Row] = []
            for line, values in enumerate(grid.to_python(), (grid.start or (0, 0))[0] + 1):
                add_row(rows, line, [*map(_text, values)])
            tables.append(Table(rows, sheet=sheet.name))
    except calamine.CalamineError:
        raise BadInput(
            "this is an archive, or a workbook that is damaged or has a password; "
            "unpack it, or save the sheet as CSV"
        ) from None
    return tables


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, timedelta) else str(value).strip()
