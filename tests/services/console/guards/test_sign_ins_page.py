"""The page of sign-ins, and the way in, in a browser."""

from playwright.async_api import expect

from tests.support.browser import WIDE
from tests.support.sign_in import new_link


async def test_he_enters_by_a_link_revokes_another_browser_and_signs_out(idle_office, console, browser):
    page = await browser.open(console, "/sign-ins")
    await page.goto("about:blank")  # or the open page would find itself signed out, and reload
    await page.context.clear_cookies()
    await page.goto(await new_link(idle_office.servers, console.url))
    await browser.check(page)
    await page.get_by_role("button", name="登入").press("Enter")
    await page.wait_for_url("/")

    await page.goto("/sign-ins")
    await browser.check(page)
    await page.get_by_role("button", name="撤銷").click()
    await expect(page.get_by_role("button", name="撤銷")).to_have_count(0)
    await console.get("/", status=401)

    await browser.resize(page, WIDE)
    await browser.check(page)
    await page.get_by_role("button", name="登出").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("尚未登入")
    await browser.check(page)
