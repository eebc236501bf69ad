"""A decision in the console shows in Discord, and the reverse."""

from playwright.async_api import expect


async def test_each_side_shows_what_he_decided_on_the_other(desk, fake, console, browser):
    first, second = await desk.packet(), await desk.packet(product="Coffee")
    approvals = {a.title: f"/approvals/{a.id}" for a in await desk.office.client.approvals()}

    await console.submit(await console.get(approvals["Release Tea"]), "批准")
    await fake.until(lambda: "已批准" in first.text and not first.controls)

    stale = await console.get(approvals["Release Coffee"])
    page = await browser.open(console, approvals["Release Coffee"])
    await expect(page.get_by_role("button", name="批准")).to_be_visible()
    await fake.chairman.click(second, "駁回")
    await expect(page.locator("#outcome")).to_contain_text("已駁回")
    await expect(page.get_by_role("button", name="批准")).to_have_count(0)

    assert "已駁回" in (await console.submit(stale, "批准", status=409)).text
    decided = await desk.office.bodies("approval.decided")
    assert [each.decision for each in decided] == ["approved", "rejected"]
