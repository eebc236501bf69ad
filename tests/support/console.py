"""A signed-in console over plain HTTP, which sends forms as a browser would."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urldefrag

import aiohttp
import lxml.html

from services.console.app import BY_SCRIPT


@dataclass
class Response:
    status: int
    headers: object
    body: bytes

    @property
    def html(self):
        return self.body.decode()

    @cached_property
    def tree(self):
        return lxml.html.fromstring(self.html)

    def texts(self, xpath):
        return [" ".join(each.text_content().split()) for each in self.tree.xpath(xpath)]

    @property
    def text(self):
        """What the page says, without the frame around it."""
        return self.texts("//main")[0]

    @property
    def links(self):
        return [*map(str, self.tree.xpath("//main//a/@href"))]

    @property
    def json(self):
        return json.loads(self.body)

    def form(self, button):
        """The action and the fields that the first button with this label would send."""
        found = self.tree.xpath("//main//form//button[normalize-space()=$it or @aria-label=$it]", it=button)
        assert found, f"no button {button!r} among {self.texts('//main//button')}"
        [form] = found[0].xpath("ancestor::form")
        own = [(found[0].get("name"), found[0].get("value", ""))] if found[0].get("name") else []
        return found[0].get("formaction") or form.get("action"), [*form.form_values(), *own]


class ConsoleClient:
    def __init__(self, url, signed, session):
        self.url, self.signed, self._session = url, signed, session

    async def get(self, path, status=200):
        return await self.request("GET", path, status)

    async def walk(self, *paths):
        """Open these, and one link of each kind that they lead to. Returns the pages by path."""
        paths, kinds, pages = [*paths], set(), {}
        for path in paths:
            page = await self.get(path)
            if not page.headers["Content-Type"].startswith("text/html"):
                continue
            pages[path] = page
            for link in page.tree.xpath("//a/@href[starts-with(., '/')]|//@data-load"):
                kind = re.sub(r"(?<=\w/)[^/?]*[\d_][^/?]*|=[^&]*", "", link := urldefrag(link).url)
                if kind not in kinds:
                    kinds.add(kind)
                    paths.append(link)
        return pages

    async def submit(self, page, button, *, status=200, files=(), **typed):
        """Press a button of a page that `get` returned. `files` are (field, name, bytes)."""
        action, fields = page.form(button)
        data = aiohttp.FormData([pair for pair in fields if pair[0] not in typed], quote_fields=False)
        for name, value in typed.items():
            for each in value if isinstance(value, list) else [value]:
                data.add_field(name, each)
        for field, name, content in files:
            data.add_field(field, content, filename=name)
        return await self.request("POST", action, status, data=data, headers={BY_SCRIPT: "1"})

    async def post(self, path, *, status=200, key="a key", **fields):
        """For what no page would send."""
        headers = self.signed.headers | {BY_SCRIPT: "1"}
        return await self.request("POST", path, status, data={"key": key, **fields}, headers=headers)

    async def request(self, method, path, status, headers=None, **options):
        headers = self.signed.cookie_header | {"Origin": self.url} | (headers or {})
        async with self._session.request(
            method, self.url + path, headers=headers, allow_redirects=False, **options
        ) as reply:
            response = Response(reply.status, reply.headers, await reply.read())
        assert status in (None, response.status), f"{response.status} for {path}: {response.html[-3000:]}"
        return response
