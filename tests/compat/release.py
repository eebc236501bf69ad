"""A release's folder, as `record.py` writes it."""

import gzip
import json
import lzma
import zipfile
from functools import cached_property
from pathlib import Path

import psycopg

_STORED = """
    SELECT md5(string_agg(
        concat_ws(' ', position, id, stream, version, type, schema_version, flow, cause, actor, rehearsal,
                  extract(epoch FROM at), data), '' ORDER BY position))
    FROM events WHERE position <= %s"""


class Release:
    def __init__(self, folder):
        self.folder = folder
        self.name = folder.name
        self.backup = folder / "backup.zip"

    @cached_property
    def pin(self):
        """What is in the database, by name: flows, approvals, and requests that had a key."""
        return json.loads((self.folder / "pin.json").read_bytes())

    @cached_property
    def surface(self):
        return json.loads((self.folder / "surface.json").read_bytes())

    @cached_property
    def shown(self):
        """What the release printed with --json, by command line."""
        return json.loads(gzip.decompress((self.folder / "shown.json.gz").read_bytes()))

    def sent(self, name):
        """What the release's connector received when this pending approval was approved."""
        return (self.folder / "sent" / f"{name}.json").read_bytes()

    def unpack(self, name, target):
        with zipfile.ZipFile(self.folder / f"{name}.zip") as archive:
            archive.extractall(target)
        return Path(target)

    def load(self, url):
        """Into an empty database, on a server that has the product's users."""
        with psycopg.connect(url) as connection:
            connection.execute(lzma.decompress((self.folder / "database.sql.xz").read_bytes()))


RELEASES = [Release(path.parent) for path in sorted(Path(__file__).parent.glob("*/pin.json"))]


def query(url, statement, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


def head(url):
    return query(url, "SELECT max(position) FROM events")[0][0]


def log_digest(url, through):
    return query(url, _STORED, through)[0][0]
