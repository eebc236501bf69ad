"""A flow's usage is what the accounts hold, however its tasks ended."""

from kingclaw.views.budgets import spent_on, with_spend
from kingclaw.views.flows import read_flow
from tests.support.model import call, hang


async def test_a_running_or_cancelled_flow_shows_its_calls(office, model, kingclaw):
    model.script("secretary", *[call("flow_status", flow=None)] * 3, hang)
    name = (await office.client.spawn("secretary", "Look.")).id
    requested = []
    await office.until("task.model_requested", lambda event: requested.append(event) or len(requested) == 4)

    running = await office.client.flow(name)
    assert running.usage == running.tasks[0].usage == await spent_on(office.log, "flow", name)
    assert running.usage.calls == (await kingclaw.json("status"))["flows"][0]["usage"]["calls"] == 3

    cancelled = await office.client.cancel(name)
    assert cancelled.usage == await spent_on(office.log, "flow", name)
    assert (cancelled.usage.calls, cancelled.usage.estimated) == (4, 1)  # with the call that was cut off
    assert await office.client.flows() == [cancelled] == [await office.client.wait(name)]
    assert (await office.client.task(f"{name}-1")).usage == cancelled.usage


async def test_it_takes_one_query_for_a_list_and_none_once_every_task_has_completed(
    office, model, monkeypatch
):
    done = await office.spawn("secretary")
    model.script("secretary", hang, hang)
    names = [(await office.client.spawn("secretary", "Wait.")).id for _ in "12"]
    for name in names:
        await office.until("task.model_requested", lambda event, name=name: event.flow == name)
    running = [await read_flow(office.log, name) for name in names]

    queries, query = [], office.log.database.query
    monkeypatch.setattr(office.log.database, "query", lambda *given: queries.append(given) or query(*given))
    assert await with_spend(office.log, [done]) == [done] and not queries
    await with_spend(office.log, [done, *running])
    assert len(queries) == 1
    assert done.usage == await spent_on(office.log, "flow", done.id)
