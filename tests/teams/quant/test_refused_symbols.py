"""What a release stored about a symbol that it took for a US share, and that is now refused."""

from datetime import UTC, datetime

import pytest

from kingclaw.present.actions import consequence
from kingclaw.teams.quant.market import instruments
from kingclaw.views.company import read_profile
from proto import requests, subjects
from proto.plan import Origin
from tests.support.model import call, say


@pytest.mark.parametrize("symbol", ["TXF", "ES"])
async def test_its_packet_and_its_job_say_why_it_cannot_run_on_paper(office, monkeypatch, symbol):
    with monkeypatch.context() as as_released:
        as_released.setattr(instruments, "is_lookalike", lambda _: False)
        flow = await office.quant(symbol=symbol)
    advice = f"write {symbol}.US"
    assert flow.pending[0].on_paper and advice in consequence(flow.packet, office.company, [])[0]

    office.now = datetime(2026, 3, 2, 12, tzinfo=UTC)
    office.write("schedule.toml", "".join(f"jobs.{name}.enabled = false\n" for name in office.company.jobs))
    await office.start("scheduler")
    await office.approve(flow)
    await office.until("job.added", lambda event: event.body.spec.order == "paper")
    office.now = datetime(2026, 3, 2, 23, tzinfo=UTC)
    await office.services["scheduler"].tick()
    finished = (await office.until("job.finished")).body
    assert finished.alert and advice in finished.reason
    assert await office.log.database.query("SELECT * FROM parked") == []


async def test_it_does_not_block_other_changes_to_the_profile(idle_office, model):
    office = idle_office
    office.configure('profile.watchlist = ["TXF"]')
    await office.start()
    changes = call("propose_profile", business="Tea"), call("propose_profile", watchlist=["TXF", "MXF"])
    model.script("ceo", *changes, say("Done."))
    chat = requests.Chat(message="I sell tea.", origin=Origin("here"))
    await office.wait((await office.bus.request(subjects.CEO_CHAT, chat, requests.Accepted)).flow)
    proposed = (await read_profile(office.log, office.company)).pending.profile
    assert (proposed.business, proposed.watchlist) == ("Tea", ("TXF",))
    assert "MXF is the name of" in model.by("ceo")[-1].results[1]["error"]
