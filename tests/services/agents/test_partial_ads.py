import pytest

from tests.services.agents.test_data_tools import results
from tests.support.model import call
from tests.teams.marketing.ads.test_partial import KEYWORDS, WHOLE


@pytest.mark.slow
async def test_the_analyst_is_told_of_a_partial_export_until_the_whole_comes(idle_office, model):
    await idle_office.start()
    week = call("ad_metrics", start="2026-03-02", end="2026-03-03")
    [part] = await results(idle_office, model, "ads_analyst", week, files={"keywords.csv": KEYWORDS})
    assert (part["spend"], part["accounts"][0]["partial"]) == ({"TWD": 500}, True)
    assert "keywords.csv is partial" in part["notes"][0]
    assert "1,500.00" in part["notes"][0]

    [whole] = await results(idle_office, model, "ads_analyst", week, files={"days.csv": WHOLE})
    assert (whole["spend"], whole["accounts"][0]["partial"], whole["notes"]) == ({"TWD": 1500}, False, [])
    assert "keywords.csv" in whole["accounts"][0]["notes"][0]
    assert "are not counted: they are only keywords" in whole["accounts"][0]["notes"][0]
