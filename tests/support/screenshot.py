"""Makes the README's picture, given a link that signs in. See docs/developer/console.md."""

import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.support.browser import HEIGHTS, PHONE
from tests.support.chromium import running_chromium

PICTURE = Path(__file__).parents[2] / "docs" / "console.webp"
GAP = 24


def screens(page, link):
    page.goto(link)
    page.get_by_role("button").click()
    chart = page.locator(".backtest[data-view]")
    chart.wait_for()
    yield page.screenshot()
    chart.evaluate("it => scrollBy(0, it.getBoundingClientRect().top - 16)")
    yield page.screenshot()
    page.locator("#results").evaluate("it => scrollBy(0, it.getBoundingClientRect().top - 16)")
    page.locator("#results a.figure").first.click()
    page.locator("dialog mark").wait_for()
    yield page.screenshot(animations="disabled")


def main(link):
    with (
        TemporaryDirectory() as folder,
        running_chromium(Path(folder)) as address,
        sync_playwright() as tools,
    ):
        size = {"width": PHONE, "height": HEIGHTS[PHONE]}
        page = tools.chromium.connect_over_cdp(address).new_page(viewport=size, device_scale_factor=1.5)
        shots = [Image.open(BytesIO(each)) for each in screens(page, link)]
    step = shots[0].width + GAP
    picture = Image.new("RGB", (step * len(shots) + GAP, shots[0].height + 2 * GAP), "#d9d7d1")
    for number, shot in enumerate(shots):
        picture.paste(shot, (GAP + number * step, GAP))
    picture.save(PICTURE, quality=90)


if __name__ == "__main__":
    main(sys.argv[1])
