"""The console shows what a release stored."""

import aiohttp

from kingclaw.cli import wiring
from kingclaw.cli.command_scope import read_company
from kingclaw.local.servers import open_servers
from kingclaw.platform.settings import Settings
from services.scheduler.service import scheduler_service
from tests.support.console import ConsoleClient
from tests.support.sign_in import sign_in


async def test_each_flow_and_packet_of_the_release_opens(upgraded):
    flows = await upgraded.json("tasks", "flow", "list")
    paths = [f"/flows/{flow['id']}" for flow in flows]
    paths += [f"/approvals/{approval['id']}" for flow in flows for approval in flow["approvals"]]
    settings = Settings(upgraded.environ)
    company = read_company(settings)
    async with (
        open_servers(settings) as servers,
        wiring.web(servers, company) as (_, url),
        aiohttp.ClientSession() as session,
    ):
        console = ConsoleClient(url, await sign_in(servers, url), session)
        assert company.words("portfolio_page.runs_unknown") in (await console.get("/portfolio")).text
        async with servers.connect("scheduler") as link, scheduler_service(link, company):
            pages = await console.walk("/", *paths)
    assert any("/figures/" in path for path in pages) and any("/schedule/" in path for path in pages)
    first_steps = [page.text for path, page in pages.items() if path.startswith("/tasks/")]
    assert any("price_stats 的結果" in text for text in first_steps)
