"""Signs in to a console as he does, by a link, with no need of the CEO service."""

from dataclasses import dataclass

import aiohttp

from kingclaw.platform import sign_ins
from kingclaw.platform.log.database import Database
from services.console.guards.forgery import FORGERY_HEADER, token_for


@dataclass(frozen=True)
class SignedIn:
    url: str
    cookies: dict[str, str]

    @property
    def csrf(self):
        return token_for(*self.cookies.values())

    @property
    def cookie_header(self):
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    @property
    def headers(self):
        """All that a page's own request carries."""
        return {**self.cookie_header, "Origin": self.url, FORGERY_HEADER: self.csrf}


async def new_link(servers, url):
    token = sign_ins.new_token()
    async with Database.open(servers.database_url("ceo"), "ceo") as database:
        await sign_ins.allow_link(database, sign_ins.hash_of(token), "chairman")
    return sign_ins.link_to(url, token)


async def sign_in(servers, url):
    link = await new_link(servers, url)
    async with aiohttp.request("POST", link, allow_redirects=False) as reply:
        assert reply.status == 303
        return SignedIn(url, {name: cookie.value for name, cookie in reply.cookies.items()})
