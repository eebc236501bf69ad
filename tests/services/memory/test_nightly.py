from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from kingclaw.errors import Conflict
from kingclaw.present.documents import result_document
from kingclaw.present.plain import plain_text
from kingclaw.views.diff import state_diff
from kingclaw.views.memory import read_entries
from services.memory.projection import MEMORY
from tests.support.model import Held, call, submit, verdict


async def nightly(office, order="nightly"):
    flow = await office.wait(await office.client.run(order))
    assert flow.status == "completed", flow.escalation
    return flow


async def test_the_day_goes_into_memory_and_nothing_is_lost_or_spread(office, model, memory):
    [his] = await memory.add("quant_strategist", "不做槓桿")
    old, moving = await memory.add("quant_strategist", "均線有效", "停損兩倍", author="quant_strategist")
    await memory.add("quant_strategist", "私下的懷疑：樣本太少", kind="note", author="quant_strategist")
    retire = [{"id": name, "reason": "重複"} for name in (his, old, moving, "no-such")]
    model.script("secretary", held := Held(submit(add=["教訓：樣本太少"], retire=retire)))
    running = await office.client.run("nightly")
    await held.reached.wait()
    late = [f"深夜筆記 {n}" for n in range(20)]
    await memory.add("quant_strategist", *late, kind="note")
    await memory.uses("quant_strategist", "memory_correct", id=moving, text="停損三倍")
    held.release()
    await office.wait(running)

    assert await memory.texts("quant_strategist") == ["不做槓桿", "停損三倍", "教訓：樣本太少"]
    assert set(late) <= set(await memory.texts("quant_strategist", "note"))
    assert [(hit.text, hit.retired) for hit in await memory.search("quant_engineer", "均線")] == [
        ("均線有效", True)
    ]
    assert await memory.finds("quant_engineer", "樣本") == []
    assert (
        "樣本"
        not in (
            await memory.uses("quant_engineer", "memory_get", path="MEMORY.md", agent="quant_strategist")
        )["text"]
    )
    assert not [
        tool for request in model.by("secretary") for tool in request.tools if tool.startswith("memory")
    ]

    await nightly(office)
    [second] = [r.brief for r in model.by("secretary")[2:] if "MEMORY.md of quant_strategist" in r.brief]
    assert all(note in second for note in late) and "私下的懷疑" not in second


async def test_a_merge_into_the_words_of_one_of_its_parts_keeps_that_one(office, model, memory):
    await memory.add("data_analyst", "共用的", author="data_analyst")
    await memory.add("data_analyst", "第一天", kind="note")
    model.script("secretary", submit(add=["樣本太少", "樣本不夠"]))
    await nightly(office)
    parts = [e.id for e in await read_entries(office.log, "data_analyst") if e.private]
    await memory.add("data_analyst", "第二天", kind="note")

    def merge(request):
        retire = [{"id": name, "reason": "合併"} for name in parts]
        return submit(add=["樣本太少"], retire=retire) if "第二天" in request.brief else submit()

    model.always("secretary", merge)
    await nightly(office)
    assert await memory.texts("data_analyst") == ["共用的", "樣本太少"]
    [brief] = [request.brief for request in model.requests if "第二天" in request.brief]
    assert "共用的 [shared]" in brief and "樣本太少\n" in brief


async def test_each_roles_notes_are_compacted_apart_and_missed_days_are_covered(office, model, memory):
    await memory.add("engineer", "工程的筆記", kind="note", day=office.company.today - timedelta(3))
    await memory.add("creative", "創意的筆記", kind="note")
    await nightly(office)
    seen = sorted(
        [word for word in ("工程的", "創意的") if word in request.brief] for request in model.requests
    )
    assert seen == [[], ["創意的"], ["工程的"]]


async def test_dreams_are_a_separate_order_and_as_private_as_notes(office, model, memory):
    with pytest.raises(Conflict, match="nothing to do"):
        await office.client.run("dream")
    await memory.add("engineer", "又忘了測試", kind="note")
    model.script("secretary", submit(add=["常常忘記測試"]))
    await nightly(office, "dream")
    assert await memory.texts("engineer", "dream") == ["常常忘記測試"]
    assert await memory.finds("ceo", "測試") == []


async def test_the_summary_is_the_diff_under_the_secretarys_words_and_the_next_begins_where_it_ended(
    office, model, memory
):
    await office.client.approve((await office.quant()).approvals[0].id, note="小部位")
    await office.quant(symbol="AAPL")
    model.script("reviewer", verdict("block", finding="不實"))
    await office.spawn("copywriter", "寫廣告")
    [entry] = await memory.add("engineer", "舊的", author="engineer")
    await memory.uses("engineer", "memory_correct", id=entry, text="新的")
    model.always("secretary", lambda request: submit(summary="今天還好。"))
    first = await nightly(office)

    diff = first.result.content["diff"]
    assert diff["cost"]["calls"] == len(model.requests) - 1
    shown = plain_text(result_document(first, office.company, office.company.today), office.company.words)
    for text in (
        "今天還好。",
        "等你處理：\n  • AAPL 量化研究",
        "被審查擋下：審查員 · 寫廣告",
        "已批准：2330.TW 量化研究（小部位）",
        "做多：AAPL 量化研究",
        "修改：工程師 · 新的（原為：舊的）",
    ):
        assert text in shown
    following = (await nightly(office)).result.content["diff"]
    assert following["since"] == diff["until"] and following["decisions"] == []
    assert [item["title"] for item in following["approvals"]] == ["AAPL 量化研究", "寫廣告"]


async def test_dropping_the_projections_and_rebuilding_changes_no_byte(
    office, model, memory, kingclaw, database_url
):
    began = datetime.now(UTC)
    await office.client.reject((await office.quant()).approvals[0].id, reason="不要")
    old, wrong = await memory.add("engineer", "舊的", "錯的", author="engineer")
    between = datetime.now(UTC)
    await memory.uses("engineer", "memory_correct", id=wrong, text="對的")
    await memory.uses("engineer", "memory_retire", id=old, reason="過時")
    await nightly(office)
    await memory.settled()
    ended = datetime.now(UTC)
    assert [entry.text for entry in await read_entries(office.log, "engineer", between)] == ["舊的", "錯的"]

    async def everything(name):
        await kingclaw.json("memory", "export", name)
        root = kingclaw.folder / name
        files = {path.relative_to(root): path.read_bytes() for path in root.rglob("*.md")}
        return (
            files,
            await state_diff(office.log, office.company, began, ended),
            await memory.search("engineer", "舊的 不要"),
        )

    before, events = await everything("before"), len(await office.events())
    with psycopg.connect(database_url) as owner:
        owner.execute(f"TRUNCATE flow_views, {', '.join(MEMORY.tables)}")
    assert (await everything("dropped"))[0] != before[0]
    await kingclaw.json("rebuild")
    assert (
        await everything("after") == before and len(before[0]) > 20 and len(await office.events()) == events
    )


async def test_the_diff_has_what_still_waits_for_him_and_a_revised_strategy_once(office, model):
    model.script("engineer", call("give_up", reason="No access."))
    stuck, quant = await office.spawn("engineer"), await office.quant()
    await office.client.revise(quant.approvals[0].id, "Again.")
    await office.wait(quant)
    now = datetime.now(UTC)
    assert len((await state_diff(office.log, office.company, stuck.created_at, now)).strategies) == 1
    waiting = (await state_diff(office.log, office.company, now, now)).approvals
    assert [(item.flow, item.what) for item in waiting] == [
        (stuck.id, "escalated"),
        (quant.id, "awaiting_approval"),
    ]
