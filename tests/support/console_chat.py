"""The console's chat and notices over HTTP, read once they have caught up with the log."""

import asyncio


class Talk:
    def __init__(self, office, console):
        self.office, self.console = office, console

    async def read(self, path="/chat"):
        head = await self.office.log.head()
        async with asyncio.timeout(30):
            while True:  # each request waits for the posts
                page = await self.console.get(path)
                if int(page.tree.xpath("//main/@data-position")[0]) >= head:
                    return page

    async def settle(self):
        """Until nothing runs, and the CEO has reported what he handed out."""
        async with asyncio.timeout(30):
            while True:
                flows = await self.office.client.flows()
                if not (running := [flow for flow in flows if flow.status == "running"]):
                    return await self.read()
                await self.office.wait(running[0])

    async def say(self, text, path="/chat", **more):
        await self.console.submit(await self.read(path), "送出", text=text, **more)
        return await self.settle()

    async def bubbles(self, path="/chat"):
        return (await self.read(path)).texts("//*[contains(@class, 'bubble')]")
