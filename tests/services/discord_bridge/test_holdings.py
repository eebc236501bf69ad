"""His ledger, as he reads and corrects it in Discord."""

from kingclaw.teams.quant.portfolio.requests import BOOK, BookEntries
from kingclaw.teams.quant.portfolio.stream import read_portfolio
from tests.support.ledger import TSMC, buy, cash
from tests.support.model import call, say


async def test_code_shows_his_holdings_in_private_and_a_press_reverses_an_entry(desk, fake, model, sources):
    office, him = desk.office, fake.chairman
    sources.set_quote(TSMC, 650, name="台積電")
    await office.client.request(BOOK.name, BookEntries(entries=(cash(2_000_000), buy(2300, 610))))
    await him.say("general", "持股", mention=True)
    card = await desk.post(him, "總值 2,090,001")
    assert "台積電 2 張 300 股" in card.text and "+90,001" in card.text
    assert fake.posts("general", "2,090,001") == []
    await him.say("general", "帳本 2330", mention=True)
    await desk.post(him, "共付 1,404,999")
    await him.say("general", "沖銷 #2", mention=True)
    asked = await desk.post(him, "要沖銷這一筆嗎")
    assert (await read_portfolio(office.log)).shares(TSMC) == 2300
    await him.click(asked, "沖銷")
    await desk.post(him, "已記下")
    assert (await read_portfolio(office.log)).holdings == {} and model.by("ceo") == []


async def test_the_ceo_reads_the_ledger_of_today_only(office, model):
    await office.client.request(BOOK.name, BookEntries(entries=(cash(2_000_000), buy(2300, 610))))
    model.script("ceo", call("portfolio", entries=True), say("好"))
    await office.client.send("ceo", "我還有多少現金？")
    [result] = model.by("ceo")[-1].results
    assert "595001" in str(result) and "#2" in str(result)
    await office.spawn("ceo", params={"as_of": "2024-06-01"})
    assert "portfolio" not in model.by("ceo")[-1].tools
