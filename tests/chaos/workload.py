"""The chairman: he starts flows, decides on them, and notes what he was told had been done."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, cycle, islice

from kingclaw.errors import Conflict, Unavailable
from kingclaw.views.budgets import hold_of
from proto import cron, subjects
from tests.support.office import PRICES

# How each flow begins, and what he does whenever it needs him. With nothing left to do, he leaves it waiting.
ERRANDS = [
    ("quant to-revise", "approve"),
    ("content", "click"),
    ("payment to-pay", "approve"),
    ("chat", ""),
    ("quant", "cancel"),
    ("content to-block", "reject"),
    ("question", ""),
    ("content", "revise approve"),
    ("note to-remember", ""),
    ("content to-revise", "cancel"),
    ("quant", "revise click"),
    ("content", ""),
    ("discussion", "starve"),
    ("payment to-pay", "click"),
    ("chat", ""),
    ("engineering", "approve"),
]
QUICK_ERRANDS = [("note to-remember", ""), ("engineering", "approve"), ("question", "")]

_BRIDGE_HAS_READ = "SELECT 1 FROM consumers WHERE name = 'discord' AND position >= %s"


async def insist(request, *arguments, **options):
    """Repeat a request, with its key, until it is answered."""
    async with asyncio.timeout(300):
        while True:
            with suppress(Unavailable, TimeoutError):
                return await asyncio.wait_for(request(*arguments, **options), 3)
            await asyncio.sleep(0.3)


@dataclass
class Diary:
    flows: list = field(default_factory=list)  # that were accepted
    messages: list = field(default_factory=list)  # the ids of what he wrote in Discord
    ordered: set = field(default_factory=set)  # (approval, decision), whether or not it arrived
    confirmed: set = field(default_factory=set)
    retries: list = field(default_factory=list)  # an approval for each
    cancelled: list = field(default_factory=list)


class Chairman:
    def __init__(self, link, client, discord, random, pace):
        self._log, self._bus = link
        self._client, self._discord, self._random, self._pace = client, discord, random, pace
        self.diary = Diary()
        self.unstarted = 0
        self._jobs = []
        self._numbers = count()

    async def schedule(self):
        """A job may run once a minute at most, so a short run has only the slots of those that run once."""
        times = [{"at": f"{seconds}s"} for seconds in (2, 4, 6)] + [{"every": "1m"}] * 5
        for number, when in enumerate(times):
            request = cron.AddJob(agent="market_researcher", task=f"Look at {number}.", key="job", **when)
            self._jobs.append(await insist(self._bus.request, subjects.CRON_ADD, request, cron.Job))

    async def schedule_once(self, seconds):
        at = f"{seconds}s"
        request = cron.AddJob(agent="market_researcher", task=f"Look at {len(self._jobs)}.", key="job", at=at)
        self._jobs.append(job := await insist(self._bus.request, subjects.CRON_ADD, request, cron.Job))
        return job.id

    async def unschedule(self):
        for job in self._jobs:
            if job.every:
                request = cron.EditJob(id=job.id, enabled=False, key="job")
                await insist(self._bus.request, subjects.CRON_EDIT, request, cron.Job)

    async def work(self, flows):
        self.unstarted = flows
        errands = [self._errand(*each) for each in islice(cycle(ERRANDS), flows)]
        self._random.shuffle(errands)

        async def one_after_another():
            while errands:
                number, kind, plan, luck = errands.pop()
                await asyncio.sleep(luck * self._pace.spread)
                flow = await self._start(number, kind)
                self.unstarted -= 1
                if flow:
                    self.diary.flows.append(flow.id)
                    await self.see_through(flow.id, plan.split(), luck)

        async with asyncio.TaskGroup() as group:
            for _ in range(self._pace.at_once):
                group.create_task(one_after_another())

    async def keep_working(self, done):
        """More flows, until the task `done` is. Each long fault must meet some."""
        errands = cycle(ERRANDS if self._pace.thorough else QUICK_ERRANDS)

        async def one_after_another():
            while not done.done():
                number, kind, plan, luck = self._errand(*next(errands))
                if flow := await self._start(number, kind):
                    self.diary.flows.append(flow.id)
                    await self.see_through(flow.id, plan.split(), luck)
                await asyncio.gather(asyncio.sleep(2 * luck), self.read_discord())

        async with asyncio.TaskGroup() as group:
            for _ in range(self._pace.beside):
                group.create_task(one_after_another())

    async def read_discord(self):
        """He does not run ahead of the bridge, or a slow machine would bury a notice under his own flows."""
        head, query = await insist(self._log.head), self._log.database.query
        with suppress(TimeoutError):
            async with asyncio.timeout(self._pace.patience):
                while not await insist(query, _BRIDGE_HAS_READ, [head]):
                    await asyncio.sleep(0.25)

    def _errand(self, kind, plan):
        return next(self._numbers), kind, plan, self._random.random()

    async def _start(self, number, kind):
        client, key, text = self._client, f"errand {number}", f"Errand n{number} {kind}"
        match kind.split()[0]:
            case "quant":
                files = {"data": await insist(client.upload, f"{text}.csv", PRICES)}
                return await insist(client.run, "quant", params={"symbol": "2330.TW"}, files=files, key=key)
            case "content" | "engineering" as order:
                return await insist(client.run, order, params={"request": text}, key=key)
            case "payment":
                return await insist(client.spawn, "secretary", text, key=key)
            case "note":
                return await insist(client.spawn, "market_researcher", text, key=key)
            case "question":
                return await insist(client.ask, "data_analyst", text, key=key)
            case "discussion":
                return await insist(client.discuss, "marketing", text, key=key)
            case "chat":
                self.diary.messages.append((await self._discord.chairman.say("dashboard", text)).id)
        return None

    async def see_through(self, flow, plan, luck=0):
        client, resumes = self._client, 0
        if plan == ["cancel"]:
            await asyncio.sleep(luck * 10 * self._pace.thinking)
            await insist(client.cancel, flow, key=flow)
            self.diary.cancelled.append(flow)
        if plan == ["starve"]:
            await self._starve(flow)
        while (view := await self._halted(flow)) and view.is_open:
            if troubled := next((approval for approval in view.approvals if approval.in_trouble), None):
                await self._settle(troubled)
            elif view.escalation and resumes < 3:
                resumes += 1
                await insist(client.resume, flow, note=f"Go on, {'please ' * resumes}", key=flow)
            elif view.pending and plan:
                await self._decide(view.pending[0], plan.pop(0))
            else:
                return

    async def _halted(self, flow):
        """None if the flow has stood still for too long. The checker then says so."""
        seen = None
        while (view := await insist(self._client.flow, flow)).status == "running":
            if view == seen:
                return None
            seen = view
            with suppress(TimeoutError):
                async with asyncio.timeout(self._pace.patience):
                    while True:
                        with suppress(Unavailable):
                            return await self._client.wait(flow)
                        await asyncio.sleep(0.3)
        return view

    async def _starve(self, flow):
        await insist(self._client.set_budget, "flow", tokens=1, flow=flow, key=flow)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._pace.patience):
                while (await insist(self._client.flow, flow)).status == "running":
                    if await insist(hold_of, self._log, flow):
                        break
                    await asyncio.sleep(0.5)
        await insist(self._client.set_budget, "flow", tokens=6_000_000, flow=flow, key=flow)

    async def _settle(self, approval):
        retry = approval.attempts < 2 and not approval.checked
        self.diary.retries += [approval.id] if retry else []
        with suppress(Conflict):  # the outcome has come in after all
            settle = self._client.retry if retry else self._client.dismiss
            await insist(settle, approval.id, attempt=approval.attempts, key=approval.id)

    async def _decide(self, approval, choice):
        client, options = self._client, {"hash": approval.hash, "key": approval.id}
        decision = approval.id, {"revise": "revised", "reject": "rejected"}.get(choice, "approved")
        self.diary.ordered.add(decision)
        if choice == "click":  # and then from the command line too, as if he doubted that it had worked
            await self._click(approval.id)
        with suppress(Conflict):
            if choice == "revise":
                await insist(client.revise, approval.id, "Once more.", **options)
            else:
                await insist(client.reject if choice == "reject" else client.approve, approval.id, **options)
            self.diary.confirmed.add(decision)

    async def _click(self, approval):
        def buttons():
            return [
                (card, button["label"])
                for card in self._discord.posts("approvals")
                for button in card.controls
                if button["custom_id"].startswith(f"approve:{approval}")
            ]

        with suppress(AssertionError):  # the card is late
            [(card, label), *_] = await self._discord.until(buttons, 2)
            await self._discord.chairman.click(card, label, wait=False)
            await asyncio.sleep(self._random.uniform(0, 0.3))
