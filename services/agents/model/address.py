"""How either SDK reaches a model's server."""

from typing import NamedTuple

import httpx2

TIMEOUT = httpx2.Timeout(None, connect=15)  # the client sets one deadline for the whole call


class Address(NamedTuple):
    url: httpx2.URL
    login: httpx2.BasicAuth | None  # as a proxy in front of a model may want
    may_use_proxy: bool


def read_address(base_url: str) -> Address:
    url = httpx2.URL(base_url)
    return Address(
        url.copy_with(username=None, password=None),
        httpx2.BasicAuth(url.username, url.password) if url.userinfo else None,
        url.host not in ("127.0.0.1", "localhost", "::1"),
    )
