"""Stylesheets and scripts. An address holds its file's hash, so a browser may keep it for good."""

import gzip
import mimetypes
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from aiohttp import web


class Assets:
    def __init__(self, folders: Mapping[str, Path]) -> None:
        self._files = {
            f"{owner}/{path.relative_to(folder).as_posix()}": path
            for owner, folder in folders.items()
            for path in folder.rglob("*")
            if path.is_file()
        }

    def url(self, name: str) -> str:
        """`name` is `PAGE/FILE`."""
        return f"/static/{name}?v={_read(self._files[name])[0]}"

    async def serve(self, request: web.Request) -> web.Response:
        if (path := self._files.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        _, plain, packed = _read(path)
        headers = {"Cache-Control": "private, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
        if takes_gzip := "gzip" in request.headers.get("Accept-Encoding", ""):
            headers["Content-Encoding"] = "gzip"
        kind = mimetypes.guess_type(path)[0] or "text/plain"
        return web.Response(body=packed if takes_gzip else plain, content_type=kind, headers=headers)


@cache
def _read(path: Path) -> tuple[str, bytes, bytes]:
    content = path.read_bytes()
    return sha256(content).hexdigest()[:12], content, gzip.compress(content)
