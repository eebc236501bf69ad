"""What becomes of a figure on its way from a role to the chairman."""

from tests.support.model import call, say, submit

ROLE = "bearish_researcher"
STATS = call("price_stats")


async def report(office):
    flow = await office.spawn(ROLE, files=await office.prices())
    return flow.result.content


async def test_a_reference_is_written_out_and_leads_to_its_result(office, model):
    model.script(ROLE, STATS, submit(summary="ATR {=price_stats.atr_14}"))
    work = await report(office)

    [returned] = await office.events("task.tool_returned")
    [source] = work["sources"].values()
    assert work["summary"] == f"ATR {round(returned.body.result['atr_14'], 2):g}"
    assert (source["event"], source["address"]) == (str(returned.id), "atr_14")


async def test_a_wrong_figure_goes_back_with_the_right_value(office, model):
    model.script(ROLE, STATS, submit(summary="RSI 是 1.23"), submit(summary="RSI 是 {=price_stats.rsi_14}"))
    work = await report(office)

    stats, refusal = model.by(ROLE)[-1].results
    assert f"not 1.23, but {round(stats['rsi_14'], 2):g} (price_stats: rsi_14" in refusal["error"]
    assert not {"unsupported", "disputed"} & work.keys()


async def test_a_figure_that_its_author_stands_by_is_disputed(office, model):
    model.script(ROLE, STATS, *[submit(summary="RSI 是 1.23")] * 2)
    work = await report(office)

    assert len(model.by(ROLE)) == 3 and work["disputed"][0].startswith("RSI 是 1.23 ≠ ")


async def test_new_wrong_figures_go_back_twice_at_most(office, model):
    model.script(ROLE, STATS, *(submit(summary=f"RSI 是 1.2{n}") for n in (3, 4, 5)))
    assert (await report(office))["unsupported"] == ["1.25"]


async def test_a_figure_that_cannot_be_checked_is_marked_and_costs_no_call(office, model):
    model.script(ROLE, submit(summary="有 4,321 人看好"))
    work = await report(office)

    assert len(model.by(ROLE)) == 1 and work["unsupported"] == ["4,321"] and "disputed" not in work


async def test_his_figures_count_and_can_be_calculated_with(office, model):
    loss = {"name": "帳面損益", "expression": "({=price_stats.last_close} - 610) * 2000"}
    model.script(
        ROLE, STATS, call("calculate", figures=[loss]), submit(summary="成本 610 元，帳面損益 {=c1} 元")
    )
    flow = await office.spawn(ROLE, "我有 2 張，成本 610 元", files=await office.prices())

    work, close = flow.result.content, model.by(ROLE)[-1].results[0]["last_close"]
    his, worked_out = work["sources"].values()
    assert (his["tool"], worked_out["tool"]) == ("chairman", "calculate") and "unsupported" not in work
    assert round(worked_out["value"]) == round((close - 610) * 2000)


async def test_an_answer_is_checked_too(office, model):
    model.script(ROLE, STATS, submit(), say("RSI 是 1.23"), say("RSI 是 1.23"))
    earlier = await office.spawn(ROLE, files=await office.prices())
    flow = await office.wait(await office.client.ask(ROLE, "RSI?", flow=earlier.id))

    assert "not 1.23, but" in model.by(ROLE)[-1].messages[-1]["content"]
    assert flow.result.content["unsupported"] == ["1.23"]
