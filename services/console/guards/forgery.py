"""Tells the console's own requests from those that another site makes his browser send."""

import hmac
from collections.abc import Mapping

from aiohttp import web

from kingclaw.platform.console_address import host_of, is_loopback

FORGERY_FIELD, FORGERY_HEADER = "csrf", "X-CSRF-Token"
COOKIE = web.RequestKey("cookie", str)


def token_for(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"forgery", "sha256").hexdigest()


def forgery_token(request: web.Request) -> str:
    """What each form of a page must send back. It is good for this sign-in alone."""
    return token_for(request[COOKIE])


async def has_token(request: web.Request) -> bool:
    sent = request.headers.get(FORGERY_HEADER) or (await request.post()).get(FORGERY_FIELD)
    return isinstance(sent, str) and sent.isascii() and hmac.compare_digest(sent, forgery_token(request))


def is_our_host(host: str, public_url: str | None) -> bool:
    """Any other name may be a stranger's that points at this machine. A tunnel may change the port."""
    name = host_of(f"//{host}")
    return "@" not in host and (is_loopback(name) or bool(public_url and name == host_of(public_url)))


def is_from_our_page(headers: Mapping[str, str], public_url: str | None) -> bool:
    """Every browser sends one of the two headers with a POST. A program that sends neither is no victim."""
    if headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return False
    origin, host = headers.get("Origin"), headers.get("Host", "")
    local = f"http://{host}" if is_loopback(host_of(f"//{host}")) else None
    return origin is None or origin in (public_url, local)
