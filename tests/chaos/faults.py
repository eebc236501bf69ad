"""What goes wrong, and when. The seed fixes the order, targets and lengths; the machine fixes the rest."""

import asyncio
import signal
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from tests.chaos.cluster import WORKERS, until
from tests.chaos.workload import insist


@dataclass
class Fault:
    kind: str
    target: str
    began: float
    ended: float = float("inf")


class Faults:
    def __init__(self, cluster, discord, model, client, random, pace):
        self._cluster, self._discord, self._client = cluster, discord, client
        self._model, self._random, self._pace = model, random, pace
        self._turns = defaultdict(asyncio.Lock)
        self.record = []

    async def strike(self, more):
        """Deal out every fault once, and go on while `more()`. All is mended when this returns."""
        async with asyncio.TaskGroup() as group:
            first = True
            while first or more():
                for kind, target, cause, seconds in self._deck():
                    if not (first or more()):
                        break
                    if first or not self._turns[target].locked():
                        group.create_task(self._in_turn(kind, target, cause, seconds))
                    await asyncio.sleep(self._random.uniform(0, 2 * self._pace.gap))
                first = False

    async def _in_turn(self, kind, target, cause, seconds):
        """Faults overlap, but not on one target."""
        async with self._turns[target]:
            await self._apply(kind, target, cause, seconds)

    async def _apply(self, kind, target, cause, seconds):
        if target.startswith((*WORKERS,)):  # a worker is struck in the middle of a call, if one comes soon
            with suppress(TimeoutError):
                await until(lambda: self._model.is_busy_for(target), 2 * self._pace.outage)
        self.record.append(fault := Fault(kind, target, time.time()))
        await cause(seconds)
        fault.ended = time.time()

    def _deck(self):
        random, pace, cluster, fake = self._random, self._pace, self._cluster, self._discord
        deck = []

        def add(kind, target, cause, longest=pace.outage):
            deck.append((kind, target, cause, random.uniform(0.2, 1) * longest))

        def one_of(service=None):
            return random.choice([each for each in cluster.replicas if service in (None, each.service)])

        for service in dict.fromkeys(each.service for each in cluster.replicas):
            replica = one_of(service)
            add("kill", replica.name, partial(_restart, replica, signal.SIGKILL))
            replica = one_of(service)
            add("freeze", replica.name, partial(_freeze, replica), pace.freeze)
        replica = one_of(random.choice(["ceo", *WORKERS]))
        add("stop", replica.name, partial(_restart, replica, signal.SIGTERM))
        for server, services in [
            ("postgres", ["ceo", *WORKERS, None]),
            ("nats", [None]),
            ("model", [*WORKERS]),
        ]:
            for service in services:
                replica = one_of(service)
                how = random.choice(["cut", "lose_replies", "stall"])
                add(f"{how} {server}", replica.name, getattr(replica.proxies[server], how))
        for kind, number in random.sample(
            [("restart", signal.SIGINT), ("crash", signal.SIGQUIT)], pace.postgres_faults
        ):
            add(f"{kind} postgres", "postgres", partial(cluster.restart, "postgres", number))
        add("restart nats", "nats", partial(cluster.restart, "nats", signal.SIGINT))
        add("wipe nats", "nats", partial(cluster.restart, "nats", signal.SIGKILL, wipe=True))
        add("pause", "company", self._pause, 1)
        add("discord 429", "discord", _at_once(fake.rate_limit, 3, retry_after=0.3))
        add("discord 503", "discord", _at_once(fake.fail))
        add("discord loses a reply", "discord", _at_once(fake.fail, accepted=True))
        add("discord is slow", "discord", self._hold_post)
        add("discord is away", "discord", partial(self._go_offline, random.random() < 0.7))
        random.shuffle(deck)
        return deck

    async def _pause(self, seconds):
        key = str(len(self.record))
        await insist(self._client.pause, key=key)
        await asyncio.sleep(seconds)
        await insist(self._client.unpause, key=key)

    async def _hold_post(self, seconds):
        hold = self._discord.hold_reply()
        await asyncio.sleep(seconds)
        hold.release()

    async def _go_offline(self, resumable, seconds):
        self._discord.go_offline(gateway=self._pace.drops_gateway, resumable=resumable)
        await asyncio.sleep(seconds)
        self._discord.go_online()


async def _restart(replica, number, seconds):
    await replica.end(number)
    await asyncio.sleep(seconds)
    replica.start()


async def _freeze(replica, seconds):
    replica.send(signal.SIGSTOP)
    try:
        await asyncio.sleep(seconds)
    finally:
        replica.send(signal.SIGCONT)


def _at_once(order, *arguments, **options):
    async def cause(_):
        order(*arguments, **options)

    return cause
