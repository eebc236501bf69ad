"""Wires the console: its pages and their live updates, behind the guards."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kingclaw.company.company import Company
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from services.console.app import Console
from services.console.guards import serving
from services.console.live import Live
from services.console.posts.recorder import RECORDER, Recorder
from services.console.registry import find_pages


@asynccontextmanager
async def console_service(link: Link, company: Company, settings: Settings) -> AsyncIterator[str]:
    """Yields the address that it listens on."""
    live = Live(link)
    app = Console(find_pages(company), link, company, settings).application(live)
    app[RECORDER] = recorder = Recorder(link, company)
    async with live.running(), recorder.running(), serving(app, link, company, settings) as url:
        yield url
