"""Which page of posts an address asks for."""

import re

from aiohttp import web

from kingclaw.sdk.console import PageContext

NUMBER = "[0-9]{1,18}"


def before_of(context: PageContext) -> int | None:
    if (before := context.query.get("before")) is None:
        return None
    if not re.fullmatch(NUMBER, before):
        raise web.HTTPNotFound
    return int(before)
