"""Fixtures for the console: `console` over HTTP, and `browser` in Chromium. pyproject.toml loads them."""

from contextlib import AsyncExitStack

import pytest

from tests.support.chromium import axe_source, running_chromium

PHONE, WIDE = 390, 1280
HEIGHTS = {PHONE: 844, WIDE: 800}
_AXE = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .flatMap(found => found.nodes.map(node => `${found.id}: ${node.html} ${node.failureSummary}`))"""


@pytest.fixture
async def open_console(idle_office):
    """`await open_console()` serves the company as it is configured now, and signs in."""
    import aiohttp

    from kingclaw.cli import wiring
    from tests.support.console import ConsoleClient
    from tests.support.sign_in import sign_in

    async with AsyncExitStack() as stack:

        async def start(company=None):
            servers = idle_office.servers
            _, url = await stack.enter_async_context(wiring.web(servers, company or idle_office.company))
            session = await stack.enter_async_context(aiohttp.ClientSession())
            return ConsoleClient(url, await sign_in(servers, url), session)

        yield start


@pytest.fixture
async def console(open_console):
    return await open_console()


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """One for all the tests of this process."""
    with running_chromium(tmp_path_factory.mktemp("chromium")) as address:
        yield address


@pytest.fixture
async def browser(chromium, open_console):
    """It depends on `open_console` so that its pages close first."""
    from playwright.async_api import async_playwright, expect

    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = Browser(await playwright.chromium.connect_over_cdp(chromium))
        yield browser
        for context in browser.contexts:
            await context.close()
    assert browser.faults == []


class Browser:
    def __init__(self, connection):
        self._connection = connection
        self.contexts = []
        self.faults = []  # errors of scripts, and what the content policy refused

    async def open(self, console, path="/", width=PHONE, *, dark=False, **options):
        """A Playwright page, signed in. It says yes to every question."""
        context = await self._connection.new_context(
            base_url=console.url,
            viewport={"width": width, "height": HEIGHTS[width]},
            color_scheme="dark" if dark else "light",
            **options,
        )
        self.contexts.append(context)
        cookies = console.signed.cookies.items()
        await context.add_cookies([{"name": k, "value": v, "url": console.url} for k, v in cookies])
        page = await context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note)
        page.on("dialog", lambda dialog: dialog.accept())
        await page.goto(path)
        return page

    def _note(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    async def resize(self, page, width):
        await page.set_viewport_size({"width": width, "height": HEIGHTS[width]})

    async def check(self, page):
        """Nothing is wider than the screen, and axe finds nothing serious."""
        assert await page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        if not await page.evaluate("'axe' in window"):
            # Playwright's own `evaluate` takes several times as long over so large a script.
            session = await page.context.new_cdp_session(page)
            await session.send("Runtime.evaluate", {"expression": axe_source()})
        assert await page.evaluate(_AXE) == []

    async def shoot(self, page, path):
        """The whole page, with the bar at its foot."""
        size = page.viewport_size
        height = await page.evaluate("document.documentElement.scrollHeight")
        await page.set_viewport_size(size | {"height": min(height, 6000)})
        await page.screenshot(path=path)
        await page.set_viewport_size(size)
