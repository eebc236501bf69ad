"""One SELECT, in a DuckDB that holds only the given tables and is thrown away afterwards."""

import math
import threading
from datetime import date
from decimal import Decimal

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.sql.frame import Frame
from kingclaw.platform.subprocess_call import Stopped, subprocess_call

SECONDS, MEBIBYTES = 30, 1024
MAX_COLUMNS, MAX_CELL = 50, 300

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
}

Value = str | int | float | bool | None


class Query(msgspec.Struct, frozen=True):
    sql: str
    frames: list[Frame]
    timezone: str
    max_rows: int


class Result(msgspec.Struct, frozen=True):
    columns: list[str]
    rows: list[list[Value]]
    more_rows: bool


def run(query: Query, stop: threading.Event | None = None) -> Result:
    # DuckDB's own limit leaves out some of its memory, and an interrupt waits for the running function.
    try:
        return subprocess_call(_run, query, SECONDS, MEBIBYTES, stop)
    except Stopped as error:
        raise BadInput(f"the query {error}; filter or aggregate earlier") from None


def _run(query: Query) -> Result:
    import duckdb

    try:
        with duckdb.connect(config=_SETTINGS) as database:
            database.execute("SET TimeZone = ?", [query.timezone])
            database.execute("SET enable_external_access = false; SET enable_progress_bar = false")
            database.execute("SET lock_configuration = true")
            for frame in query.frames:
                # As JSON, since Python lists are bound one value at a time.
                columns = [
                    f"unnest(from_json(?, '[\"{c.kind}\"]')) AS {_quoted(c.name)}" for c in frame.columns
                ]
                database.execute(
                    f"CREATE TABLE {_quoted(frame.name)} AS SELECT {', '.join(columns)}",
                    [msgspec.json.encode(column.values).decode() for column in frame.columns],
                )
            statements = database.extract_statements(query.sql)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise BadInput("only one SELECT may be run, and a PIVOT must list its values with IN")
            names = [column[0][:MAX_CELL] for column in database.execute(statements[0]).description]
            if len(names) > MAX_COLUMNS:
                raise BadInput(f"the result has more than {MAX_COLUMNS} columns; name those you need")
            rows = database.fetchmany(query.max_rows + 1)
    except duckdb.PermissionException:
        raise BadInput("a query reaches only its tables: no file, address or extension") from None
    except duckdb.Error as error:
        raise BadInput(str(error)[:1000]) from None
    return Result(names, [[*map(_plain, row)] for row in rows[: query.max_rows]], len(rows) > query.max_rows)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _plain(value: object) -> Value:
    if value is None or isinstance(value, bool) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, float | Decimal):
        return float(f"{value:.14g}") if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return text if len(text := str(value)) <= MAX_CELL else f"{text[:MAX_CELL]}…"
