"""HTML tables to rows. Many sites' "Excel" download is a web page that is named .xls."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

from kingclaw.errors import BadInput
from kingclaw.lib.tables.cells import MAX_COLUMNS, Row, Table, add_row

MAX_CELLS = 5_000_000  # with spans laid out, since a few bytes can ask for a thousand cells

_START = re.compile(r"\s*<(!doctype|!--|html|\?xml|table|meta|head|body|style|div)", re.I)
_NUMBER = re.compile(r"[-+]?[\d,.]+%?")


class _Cell(NamedTuple):
    pieces: list[str]
    across: int
    down: int

    @property
    def text(self) -> str:
        return " ".join("".join(self.pieces).split())


def is_markup(text: str) -> bool:
    return bool(_START.match(text))


def read_markup(text: str) -> list[Table]:
    """Each table of the page. A row's line is its number in the table, as a spreadsheet shows it."""
    parser = _Parser()
    try:
        parser.feed(text)
        parser.close()
    except AssertionError:  # how the parser refuses a malformed declaration
        raise BadInput("this web page is damaged; download the table as CSV or xlsx") from None
    if parser.open:
        raise BadInput("a table of this web page does not end, so it looks cut off; download it again")
    grids = [rows for rows in map(_lay_out, parser.tables) if len(rows) > 1]
    if not grids:
        raise BadInput("this is a web page or XML, not a table; download it as CSV or xlsx")
    return [Table(rows, sheet=f"table {n}" if grids[1:] else None) for n, rows in enumerate(grids, 1)]


class _Parser(HTMLParser):
    """A cell ends where the next begins, since `</td>` and `</tr>` are optional."""

    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[_Cell]]] = []
        self.open: list[list[list[_Cell]]] = []  # tables may nest
        self._pieces: list[str] | None = None
        self._cells = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.tables.append([])
            self.open.append(self.tables[-1])
            self._pieces = None
        elif tag == "tr" and self.open:
            self.open[-1].append([])
        elif tag in ("td", "th") and self.open and self.open[-1]:
            self._add_cell(dict(attrs))
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("td", "th", "tr", "table"):
            self._pieces = None
        if tag == "table" and self.open:
            self.open.pop()

    def handle_data(self, data: str) -> None:
        if self._pieces is not None and self.cdata_elem is None:  # not a script or a style
            self._pieces.append(data)

    def _add_cell(self, attributes: dict[str, str | None]) -> None:
        self._pieces = []
        cell = _Cell(self._pieces, _span(attributes.get("colspan")), _span(attributes.get("rowspan")))
        self.open[-1][-1].append(cell)
        self._cells += cell.across * cell.down
        if self._cells > MAX_CELLS:
            raise BadInput(f"it has more than {MAX_CELLS:,} cells; keep only the part you need")


def _span(text: str | None) -> int:
    return min(int(text), MAX_COLUMNS) if text and re.fullmatch(r"[1-9][0-9]{0,5}", text) else 1


def _lay_out(table: list[list[_Cell]]) -> list[Row]:
    """A header of two rows becomes one, in which 張數 under 成交資料 is `成交資料 張數`."""
    rows: list[Row] = []
    hanging: dict[int, dict[int, str]] = {}  # by line and column, what reaches down from above
    groups: dict[int, str] = {}  # the headings of the row above that await their second half
    for line, cells in enumerate(table, 1):
        texts = hanging.pop(line, {})
        placed = _place(cells, texts, hanging, line)
        texts |= {column: f"{group} {texts.get(column, '')}".strip() for column, group in groups.items()}
        groups = _groups(placed)
        if not groups:
            add_row(rows, line, [texts.get(column, "") for column in range(max(texts, default=-1) + 1)])
    return rows


def _place(
    cells: list[_Cell], texts: dict[int, str], hanging: dict[int, dict[int, str]], line: int
) -> dict[int, _Cell]:
    """Write a row into `texts` and `hanging`, and give each cell by its first column."""
    placed, column = {}, 0
    for cell in cells:
        while column in texts:
            column += 1
        placed[column] = cell
        blank = dict.fromkeys(range(column, column + cell.across), "")
        texts |= blank | {column: cell.text}
        # A name holds for every row that it spans, but an amount would be counted again.
        repeated = blank if _NUMBER.fullmatch(cell.text) else blank | {column: cell.text}
        for below in range(line + 1, line + cell.down):
            hanging.setdefault(below, {}).update(repeated)
        column += cell.across
    return placed


def _groups(placed: dict[int, _Cell]) -> dict[int, str]:
    """Empty unless the row is the upper half of a header: no numbers, and cells that span both ways."""
    cells = placed.values()
    spans = any(cell.down == 2 for cell in cells) and any(cell.across > 1 for cell in cells)
    if not spans or any(_NUMBER.fullmatch(cell.text) for cell in cells):
        return {}
    return {
        column: cell.text
        for first, cell in placed.items()
        if cell.down == 1
        for column in range(first, first + cell.across)
    }
