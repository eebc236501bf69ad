import pytest

from kingclaw.teams.quant import cards
from tests.support.canary import canaries, research, sent, spellings
from tests.support.model import call, say, submit, usual


async def test_a_long_summary_is_never_cut_inside_a_figure(office, model):
    for filler in range(489, 500, 2):
        summary = f"{'字' * filler}1,234,567.89{'字' * 50}"
        model.always("finance_researcher", submit(summary=summary))
        flow = await office.spawn("finance_researcher")
        model.script("secretary", call("flow_status", flow=flow.id))
        await office.client.send("secretary", "And?")
        gist = model.by("secretary")[-1].results[0]["steps"][0]["gist"]
        assert gist.replace("字", "") in ("…", "1,234,567.89…") and len(gist) > 480


async def test_it_has_what_code_puts_on_his_card_but_nothing_that_is_held_out(office, model, monkeypatch):
    monkeypatch.setattr(cards, "LIKELY_SKILL", 1.01)  # so that any result may be luck
    model.script("reviewer", usual, usual, submit(advice="reject"))
    flow, words = await research(office, model), office.company.words
    model.script("ceo", call("flow_status", flow=flow.id), say("{=work.backtest.figures.total_return}"))
    await office.client.send("ceo", "Should I approve it?")

    steps = {step["id"]: step for step in model.by("ceo")[-1].results[0]["steps"]}
    figures = flow.packet.sections["backtest"]["figures"]
    assert steps["backtest"]["measured"] == {"figures": figures}
    assert f"{figures['total_return']:+.1%}" in steps["backtest"]["on_his_card"][0]
    assert steps["backtest"]["warnings"] == [words("warning.few_trades", **figures)]
    assert steps["prices"]["measured"]["last_close"] == flow.packet.sections["prices"]["last_close"]
    assert (steps["analysis"]["on_his_card"], steps["review"]["advice"]) == ([words("card.mixed")], "reject")
    assert steps["holdout"].keys() == {"id", "title", "role", "status", "sealed", "warnings"}
    assert steps["holdout"]["warnings"] == [words("warning.luck")]
    assert spellings(canaries(flow), sent(model.requests)) == set()
    reply = (await office.bodies("task.completed"))[-1].output
    assert float(reply["text"].strip("+%")) == pytest.approx(figures["total_return"] * 100, abs=0.05)
    assert "unsupported" not in reply


async def test_a_role_that_can_backtest_gets_no_figure_of_the_prices_from_it(idle_office, model):
    idle_office.write("roles/data_analyst.toml", 'tools = ["backtest", "flow_status"]')
    await idle_office.start()
    flow = await research(idle_office, model)
    model.script("data_analyst", call("flow_status", flow=flow.id))
    await idle_office.client.send("data_analyst", "And?", flow=flow.id)
    stats, last = flow.packet.sections["prices"], model.by("data_analyst")[-1]
    assert last.results[0]["steps"][0]["id"] == "prices"
    assert not spellings([stats["last_close"]], sent([last])) and stats["last"] not in sent([last])
