"""One of two memory replicas is frozen. NATS still counts it, and gives it half of the requests."""

import asyncio
import signal

from kingclaw.platform.resends import FROZEN_SECONDS
from proto import memory as m
from proto import subjects
from tests.chaos.cluster import until

RULES = [f"Rule {number}: never use leverage." for number in range(8)]


async def test_the_live_one_answers_and_the_thawed_one_undoes_nothing(
    office, memory, model, kingclaw, chairman
):
    frozen = await kingclaw.serve("serve", "memory")
    frozen.send_signal(signal.SIGSTOP)
    try:
        clock = asyncio.get_running_loop().time
        noticed_after = clock() + FROZEN_SECONDS
        await asyncio.gather(*(memory.add("ceo", rule) for rule in RULES))
        flows = await asyncio.gather(*(office.spawn("secretary", f"Task {number}.") for number in range(16)))
        assert {flow.status for flow in flows} == {"completed"}
        assert all(rule in request.brief for request in model.by("secretary") for rule in RULES)
        assert (await office.wait(await office.client.run("nightly"))).status == "completed"
        await asyncio.gather(*(chairman.says(f"忘記 {rule}") for rule in RULES))
        assert await memory.texts("ceo") == []
        await until(lambda: clock() > noticed_after)
    finally:
        frozen.send_signal(signal.SIGCONT)

    await office.stop("memory")
    await office.bus.request(subjects.MEMORY_BACKLOG, m.Backlog(), m.Roles)
    assert await memory.texts("ceo") == []
    assert await office.events("problem.opened") == []
