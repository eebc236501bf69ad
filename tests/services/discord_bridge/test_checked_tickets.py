"""What he sees of a ticket's last check."""

from tests.support.live_strategies import pending_tickets


async def test_a_ticket_is_his_to_place_only_once_it_has_passed(desk, fake):
    await pending_tickets(desk.office, "2330.TW", "2317.TW")
    first, second = [await desk.post("approvals", code) for code in ("2330", "2317")]
    assert [button["label"] for button in first.controls] == ["批准", "駁回"]
    assert "在那之前請不要動作" in first.text
    await desk.office.client.request("portfolio_limits", {"max_exposure": "0.3"})

    await fake.chairman.click(first, "批准")
    refusal = await desk.post("approvals", "⛔ 檢查未通過 · ")
    await fake.chairman.click(second, "批准")
    handed = await desk.post("approvals", "👉 請你執行")
    await desk.settle()

    assert "2330" in refusal.text and "30%" in refusal.text and "2317" in handed.text
    assert (refusal.controls, handed.controls, await desk.office.client.unsettled()) == ([], [], [])
