"""A flow is live, a trial or a rehearsal, and so is all that it starts or feeds."""

from datetime import UTC, datetime

import pytest

from kingclaw.present.documents import labels
from kingclaw.teams.quant.market.instruments import resolve
from proto import requests, subjects
from proto.modes import mode_of
from proto.plan import FileRef
from tests.actions.conftest import hook  # noqa: F401
from tests.support.markets import daily_csv

COIN = "BTC-USDT"
SAMPLE = {"data": FileRef("sample.csv", "0", generated=True)}


@pytest.mark.parametrize(
    ("rehearsal", "draws_on_trial", "params", "files", "mode"),
    [
        (False, False, {}, {}, "live"),
        (False, False, {"as_of": "2024-01-31"}, {}, "trial"),
        (False, False, {}, SAMPLE, "trial"),
        (False, True, {}, {}, "trial"),
        (True, True, {}, SAMPLE, "rehearsal"),
    ],
)
def test_the_mode(rehearsal, draws_on_trial, params, files, mode):
    assert mode_of(rehearsal, draws_on_trial, params, files) == mode


async def test_what_a_briefing_built_on_a_past_date_sets_off_is_a_trial(hook, idle_office, sources):  # noqa: F811
    office = idle_office
    office.configure(f'profile.watchlist = ["{COIN}"]\n{hook.connectors()}')
    sources.set_bars(COIN, daily_csv(resolve(COIN).last_closed_day(datetime.now(UTC)), weekends=True))
    await office.start("ceo", "agents", "scheduler")

    async def set_off_by(*inputs):
        request = requests.Spawn(role="finance_researcher", task="Brief him.", inputs=[*inputs])
        source = (await office.bus.request(subjects.CEO_SPAWN, request, requests.Accepted)).flow
        started = await office.until(
            "flow.started", lambda event: event.body.unattended and event.body.unattended.trigger == source
        )
        return await office.wait(started.flow)

    past = await office.spawn("market_researcher", params={"as_of": "2024-01-31"})
    trial = await set_off_by(past.id)
    assert (trial.mode, trial.packet.connector, trial.packet.goes_on_paper) == ("trial", None, False)
    assert labels(trial.packet, office.company.words) == [office.company.words("warning.draws_on_trial")]

    # The trial does not count as having researched today's bar.
    live = await set_off_by()
    assert (live.mode, live.status) == ("live", "awaiting_approval") and live.packet.connector
    assert (await office.approve(await office.client.flow(trial.id))).approvals[0].action == "handed_over"
    assert hook.received == []
