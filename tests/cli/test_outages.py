import asyncio

from aiohttp import web

from tests.support.model import usual


async def test_a_command_says_why_its_flow_waits_and_goes_on_by_itself(kingclaw, model):
    for role in ("secretary", None):
        model.always(role, lambda _: web.Response(status=503))
    (home := kingclaw.folder / "home").mkdir(exist_ok=True)
    (home / "company.toml").write_text(
        'language = "en"\n[limits]\nretry_seconds = 0.01\nprobe_max_seconds = 1'
    )
    process = await kingclaw.start("spawn", "secretary", "Hello.")
    said = await asyncio.wait_for(process.stderr.readuntil(b"Ctrl-C"), 60)
    assert b"is not answering" in said

    for role in ("secretary", None):
        model.always(role, usual)
    out, _ = await asyncio.wait_for(process.communicate(), 60)
    assert process.returncode == 0 and b"The body." in out


async def test_the_live_check_stops_at_an_outage(kingclaw, model):
    for role in ("bullish_researcher", "bearish_researcher"):
        model.always(role, lambda _: web.Response(status=402))
    ran = await kingclaw("doctor", "--live")
    assert ran.code != 0 and "credit is spent" in ran.out + ran.err
