import pytest

from kingclaw.channels.memory import remember
from kingclaw.errors import Conflict
from proto import memory as m
from proto import subjects
from tests.support.model import Held, call, submit, verdict

EVERYONE = ["reviewer", "engineer", "copywriter"]
# The owner and kind of a file, who writes it, who may not, who reads it, who may not.
TABLE = [
    ("ceo", "memory", "secretary", ["ceo", "reviewer"], EVERYONE, []),
    (
        "quant_strategist",
        "memory",
        "quant_strategist",
        ["quant_engineer", "secretary"],
        ["quant_engineer", "data_analyst"],
        ["ceo", "secretary"],
    ),
    ("data_analyst", "memory", "data_analyst", ["ceo"], ["quant_strategist", "ceo"], ["quant_engineer"]),
    (
        "strategy_director",
        "memory",
        "strategy_director",
        ["copywriter"],
        ["copywriter", "creative"],
        ["ads_analyst"],
    ),
    ("secretary", "note", "secretary", ["ceo"], EVERYONE, []),
    ("engineer", "note", "engineer", ["secretary"], ["engineer", "secretary"], ["ceo", "reviewer"]),
]


@pytest.mark.parametrize(("owner", "kind", "writer", "barred", "readers", "strangers"), TABLE)
async def test_each_file_has_its_writers_and_readers(
    office, memory, owner, kind, writer, barred, readers, strangers
):
    path = "MEMORY.md" if kind == "memory" else f"memory/{office.company.today}.md"
    written = await memory.uses(writer, "memory_write", text="鳳梨酥的祕方", kind=kind, agent=owner)
    for role in barred:
        assert (
            "may not" in (await memory.uses(role, "memory_write", text="x", kind=kind, agent=owner))["error"]
        )
        assert "error" in await memory.uses(role, "memory_correct", id=written["id"], text="x", agent=owner)
        assert "error" in await memory.uses(role, "memory_retire", id=written["id"], reason="x", agent=owner)
    for role in readers:
        [hit] = (await memory.uses(role, "memory_search", query="鳳梨酥"))["hits"]
        assert (hit["agent"], hit["path"], hit["author"], hit["task"][-2:]) == (owner, path, writer, "-1")
        assert "鳳梨酥" in (await memory.uses(role, "memory_get", path=path, agent=owner))["text"]
    for role in strangers:
        assert (await memory.uses(role, "memory_search", query="鳳梨酥"))["hits"] == []
        assert "may not read" in (await memory.uses(role, "memory_get", path=path, agent=owner))["error"]


async def test_a_file_that_everyone_reads_can_be_closed_by_configuration(office, memory):
    await memory.add("ceo", "鳳梨酥")
    await memory.add("secretary", "鳳梨酥會議", kind="note")
    office.write("memory.toml", 'roles.ceo.memory.readers = ["reviewer"]\nroles.secretary.notes.readers = []')
    await office.restart()
    assert (await memory.finds("reviewer", "鳳梨酥"), await memory.finds("engineer", "鳳梨酥")) == (
        ["鳳梨酥"],
        [],
    )


async def test_the_secretarys_own_work_is_not_shared_with_her_minutes(office, model, memory):
    model.script("secretary", submit(summary="鳳梨酥"))
    await office.spawn("secretary")
    await memory.settled()
    path = f"memory/{office.company.today}.md"
    assert await memory.finds("secretary", "鳳梨酥") and not await memory.finds("engineer", "鳳梨酥")
    assert (await memory.uses("engineer", "memory_get", path=path, agent="secretary"))["text"] == ""


async def test_what_gated_work_writes_is_shared_only_once_it_has_passed(office, model, memory):
    for text in ("被退回的規則", "通過的規則"):
        model.script("quant_strategist", call("memory_write", text=text, kind="memory"), submit())
    model.script("reviewer", verdict("revise", "quant_strategist"), held := Held())
    flow = await office.client.spawn("quant_strategist", "Go.")
    await held.reached.wait()
    assert await memory.finds("quant_engineer", "規則") == []
    held.release()
    await office.wait(flow)
    await memory.settled()
    assert await memory.finds("quant_engineer", "規則") == ["通過的規則"]


async def test_a_rule_that_is_written_again_after_a_revise_is_shared_when_that_passes(office, model, memory):
    for _ in range(2):
        model.script("quant_strategist", call("memory_write", text="不變的規則", kind="memory"), submit())
    model.script("reviewer", verdict("revise", "quant_strategist"))
    await office.spawn("quant_strategist")
    await memory.settled()
    assert await memory.finds("quant_engineer", "規則") == ["不變的規則"]


async def test_what_he_repeats_after_a_role_becomes_his(memory):
    [entry] = await memory.add("engineer", "週五不部署", author="engineer")
    assert await memory.add("engineer", "週五不部署") == [entry]
    assert "chairman's" in (await memory.uses("engineer", "memory_retire", id=entry, reason="舊"))["error"]


async def test_adding_the_first_words_of_a_corrected_entry_overwrites_nothing(office, memory):
    one, two = await memory.add("engineer", "一", "二")
    await remember(office.bus, "engineer", [m.Change("壹", one)])
    for _ in range(2):
        await remember(office.bus, "engineer", [m.Change("一"), m.Change("貳", two), m.Change("二")])
        assert await memory.texts("engineer") == ["壹", "貳", "一", "二"]


async def test_no_role_changes_what_the_chairman_wrote_or_writes_outside_a_running_task(office, memory):
    [his] = await memory.add("engineer", "週五不部署")
    assert "chairman's" in (await memory.uses("engineer", "memory_correct", id=his, text="可以"))["error"]
    assert "chairman's" in (await memory.uses("engineer", "memory_retire", id=his, reason="舊"))["error"]
    ended = (await office.client.tasks())[0].id
    with pytest.raises(Conflict, match="not running"):
        await office.bus.request(
            subjects.MEMORY_WRITE, m.Write(task=ended, agent="engineer", change=m.Change("x")), m.Changed
        )
    assert await memory.texts("engineer") == ["週五不部署"]
