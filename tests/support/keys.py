"""Made-up keys, put together here so that no file holds one, and a search of all that is stored."""

import hashlib
import io
import string
import zipfile
from itertools import product

import psycopg

_LETTERS = string.ascii_letters + string.digits


def noise(length, seed="", letters=_LETTERS):
    return "".join(letters[n % len(letters)] for n in hashlib.shake_128(seed.encode()).digest(length))


KEY = "-".join(["sk", "proj", noise(100, "key")])


def tables_holding(database_url, *texts):
    """By its own reading of every column, so that it shares no blind spot with the product's."""
    needles = {text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16-le")}
    holding = set()
    with psycopg.connect(database_url) as connection:
        for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            rows = connection.execute(f"SELECT * FROM {table}", binary=True).pgresult
            for row, column in product(range(rows.ntuples), range(rows.nfields)):
                value = _unpacked(rows.get_value(row, column) or b"")
                if any(needle in value for needle in needles):
                    holding.add(table)
    return holding


def _unpacked(value):
    if not zipfile.is_zipfile(io.BytesIO(value)):
        return value
    with zipfile.ZipFile(io.BytesIO(value)) as archive:
        return b"".join(map(archive.read, archive.namelist()))
