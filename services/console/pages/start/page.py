"""Where a sign-in lands: on Today, or for a newcomer on the packet of his first run."""

from aiohttp import web

from kingclaw.sdk.console import Page, PageContext

page = Page(__name__, "start")


@page.get("/start")
async def start(context: PageContext) -> web.Response:
    flows = await context.client.flows(status="awaiting_approval", limit=10)
    only_samples = all(
        flow.rehearsal or any(file.generated for file in flow.files.values()) for flow in flows
    )
    waiting = [approval for flow in flows for approval in flow.pending] if only_samples else []
    return web.Response(status=303, headers={"Location": f"/approvals/{waiting[0].id}" if waiting else "/"})
