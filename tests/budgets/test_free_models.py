"""A model that he calls free hides no charge."""

import pytest

from kingclaw.company.prices import own_price
from kingclaw.company.schema import Price, PriceTable
from kingclaw.views.budgets import spent_on
from tests.support.spending import costing, until_held

FREE, PAID = Price(0, 0), Price(1, 2)


@pytest.mark.parametrize(
    ("name", "price"),
    [
        ("GPT-oss-120b", FREE),
        ("openai/gpt-oss-120b", None),
        ("gpt-oss-120b-2026-01-01", None),
        ("router/mine-2026-01-01", PAID),
    ],
)
def test_only_the_very_name_is_free(name, price):
    assert own_price(name, PriceTable("USD", {}, {"gpt-oss-120b": FREE, "mine": PAID})) == price


@pytest.mark.parametrize("listed", ["gpt-oss-120b", "openai/gpt-oss-120b"])
async def test_a_routers_charge_is_booked_and_the_limit_binds(idle_office, model, listed):
    office = idle_office
    office.write("prices.toml", f'[models]\n"{listed}" = {{ input = 0, output = 0 }}')
    router = f'name = "openai/gpt-oss-120b"\nprovider = "openrouter"\nbase_url = "{model.url}"'
    office.configure(f"[budgets]\nday.usd = 1\n[models.default]\n{router}")
    await office.start()
    model.always("secretary", costing(0.1, cost=5.0))
    await office.spawn("secretary")
    await office.client.spawn("secretary", "More.")
    await until_held(office, 1)
    assert (await spent_on(office.log, "day", office.company.today.isoformat())).micro_usd == 5_000_000
