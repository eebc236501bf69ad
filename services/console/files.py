"""Stored files and drawn pictures, served so that they can run nothing."""

import asyncio
from urllib.parse import quote

from aiohttp import web

from kingclaw.platform.text import printable
from kingclaw.present.outputs import Picture, draw_picture
from kingclaw.sdk.console import Download, Page, PageContext
from proto.attachments import Attachment
from proto.plan import FileRef

page = Page(__name__, "console")

# By their bytes, never by a name. SVG is not among them, since it can hold a script.
_PICTURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


def file_url(file: Attachment | FileRef) -> str:
    name = " ".join(printable(file.name).split()).strip(".")
    return f"/files/{quote(file.hash, safe='')}/{quote(name or 'file', safe='')}"


def picture_url(picture: Picture) -> str:
    return f"/pictures/{quote(picture.type, safe='')}/{picture.hash}"


@page.get("/files/{hash:[0-9a-f]{64}}/{name:.+}")
async def stored_file(context: PageContext) -> Download:
    return Download(context.path["name"], await _stored(context))


@page.get("/pictures/{type}/{hash:[0-9a-f]{64}}")
async def drawn_picture(context: PageContext) -> Download:
    kind, stored = context.path["type"], await _stored(context)
    drawn = await asyncio.to_thread(draw_picture, kind, stored, context.company)
    return Download("picture.png", drawn)


async def _stored(context: PageContext) -> bytes:
    await context.log.require_blobs([context.path["hash"]])
    [content] = await context.log.blobs([context.path["hash"]])
    return content


def file_response(file: Download) -> web.Response:
    kind = next((kind for start, kind in _PICTURES.items() if file.content.startswith(start)), None)
    if file.content[:4] + file.content[8:12] == b"RIFFWEBP":
        kind = "image/webp"
    how = "inline" if kind else "attachment"
    headers = {
        "Content-Disposition": f"{how}; filename*=UTF-8''{quote(file.name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    }
    return web.Response(body=file.content, content_type=kind or "application/octet-stream", headers=headers)
