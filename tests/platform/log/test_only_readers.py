"""What knows the shape of the `events` table is kept in two packages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
MAY_QUERY = (
    "kingclaw/platform/log/",
    "kingclaw/views/",
)
# SQL is written with its keywords in capitals, which tells it from prose.
QUERY = re.compile(r"""\b(FROM|JOIN|INTO|UPDATE|TABLE|COPY)\s+(\w+( AS \w+)?,\s*)*(public\.)?"?events\b""")


def test_only_the_log_and_the_views_query_the_events_table():
    querying = [
        str(path.relative_to(ROOT))
        for package in ("kingclaw", "services", "proto")
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".sql") and QUERY.search(path.read_text())
    ]
    assert "kingclaw/platform/log/store.py" in querying
    assert [path for path in querying if not path.startswith(MAY_QUERY)] == []
