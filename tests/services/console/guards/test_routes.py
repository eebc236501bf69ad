"""The real console. Whatever routes it has, a team's too, are found by asking its router."""

import re

import aiohttp
from aiohttp import web

from kingclaw.cli import wiring
from tests.support.sign_in import sign_in


def routes_of(app):
    for route in app.router.routes():
        path = re.sub(r"\{[^}]*\}", "x", route.resource.canonical) or "/"
        yield from ((method, path) for method in (["GET", "POST"] if route.method == "*" else [route.method]))


async def test_every_route_refuses_a_stranger_a_forgery_and_an_expired_sign_in(office, monkeypatch):
    apps, runner = [], web.AppRunner
    monkeypatch.setattr(web, "AppRunner", lambda app, **options: apps.append(app) or runner(app, **options))
    async with wiring.web(office.servers, office.company) as (link, url), aiohttp.ClientSession() as session:
        routes = {*routes_of(apps[0])}
        changes = {route for route in routes if route[0] not in ("GET", "HEAD")}
        assert ("GET", "/") in routes and changes

        async def answers(routes, headers):
            found = set()
            for method, path in routes:
                async with session.request(method, url + path, headers=headers) as reply:
                    found.add(reply.status)
            return found

        signed, before = await sign_in(office.servers, url), await link.log.head()
        assert await answers([("GET", "/")], signed.headers) == {200}
        assert await answers(routes, {}) == {401}
        assert await answers(routes, signed.headers | {"Host": "rebound.example"}) == {403}
        assert await answers(changes, signed.cookie_header | {"Origin": url}) == {403}
        assert await answers(changes, signed.headers | {"Origin": "https://elsewhere.example"}) == {403}
        await link.log.database.query("UPDATE console.sign_ins SET expires_at = now()")
        assert await answers(routes, signed.headers) == {401}
        assert await link.log.head() == before
