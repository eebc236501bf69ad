"""Long results and long tasks."""

import json
from itertools import pairwise

from aiohttp import web

from tests.support.model import call, submit

ROLE = "market_structure_researcher"
SMALL = "[models.default]\ncontext_tokens = 24_000\nmax_output_tokens = 1000"


async def spawn_with_notes(office, text):
    return await office.spawn(ROLE, files={"notes": await office.client.upload("notes.txt", text.encode())})


async def last_view(office, flow):
    """The tool results that the transcript says the model saw last."""
    messages = (await office.client.task(flow.tasks[0].id)).messages
    return [*{m.call_id: json.loads(m.content) for m in messages if m.role == "tool"}.values()]


async def test_a_long_result_is_paged_and_its_pages_make_the_whole(idle_office, model, api):
    office = idle_office
    office.configure(result_characters=1000)
    await office.start()

    def read_on(request):
        offset = request.results[-1].get("next_offset")
        return call("read_result", result=1, offset=offset) if offset else submit()

    model.script(ROLE, call("read_file", name="notes.txt"))
    model.always(ROLE, read_on)
    flow = await spawn_with_notes(office, text := '台積電 "up"\n' * 300)

    pages = model.requests[-1].results
    assert len(pages) == 4 and json.loads("".join(page["text"] for page in pages))["text"] == text
    assert await last_view(office, flow) == pages
    assert not any(m.replaces for m in (await office.client.task(flow.tasks[0].id)).messages)


async def test_a_figure_is_traced_to_the_whole_result_and_never_to_a_page(idle_office, model):
    office = idle_office
    office.configure(result_characters=1000)
    await office.start()
    model.script(
        ROLE,
        call("read_file", name="notes.txt"),
        call("read_result", result=1, offset=1000),
        call("read_result", result=9),
        submit(summary="It sold 7,654,321 units, not 4321."),
    )
    # The second page begins in the middle of the number.
    flow = await spawn_with_notes(office, " " * 988 + "7654321 units" + " " * 2000)

    _, second, missing = model.requests[-1].results
    assert second["text"].startswith("4321 ") and "no result 9" in missing["error"]
    assert flow.result.content["sources"]["7,654,321"]["tool"] == "read_file"
    assert flow.result.content["unsupported"] == ["4321"]


async def test_a_long_task_stays_in_its_context_and_rarely_changes_its_prefix(idle_office, model):
    office = idle_office
    office.configure(SMALL)
    await office.start()
    model.script(ROLE, *[call("read_file", name="notes.txt")] * 24)
    flow = await spawn_with_notes(office, "word " * 900)

    assert flow.status == "completed"
    assert max(len(json.dumps(r.body, ensure_ascii=False).encode()) for r in model.requests) < 24_000 * 3.3
    changes = [a.messages != b.messages[: len(a.messages)] for a, b in pairwise(model.requests)]
    assert 1 <= sum(changes) <= 3
    assert len({(r.instructions, r.brief, str(r.tools)) for r in model.requests}) == 1
    seen = model.requests[-1].results
    assert (seen[0]["text"], seen[-1]["text"]) == ("", "word " * 900)
    assert await last_view(office, flow) == seen


async def test_a_server_with_a_smaller_context_is_sent_less_until_nothing_can_go(office, model):
    def too_long(_):
        return web.json_response(
            {"error": {"code": "context_length_exceeded", "message": "Too long."}}, status=400
        )

    model.script(ROLE, *[call("read_file", name="notes.txt")] * 2, too_long, too_long)
    flow = await spawn_with_notes(office, "word " * 900)

    assert [len(result["text"]) for result in model.requests[-1].results] == [0, 4500]
    assert (flow.tasks[0].error_code, len(model.requests)) == ("context", 4)
