"""From his photo to an approved post, through the agent loop and the image endpoint."""

import asyncio
import base64
import hashlib
import io
import json

import pytest
from aiohttp import web
from PIL import Image

from kingclaw.cli.doctor_health import image_findings
from kingclaw.company.images import image_endpoint
from kingclaw.errors import BadInput
from kingclaw.platform.settings import Settings
from kingclaw.present.documents import packet_document, result_document
from kingclaw.views.attachments import read_attachment
from proto.attachments import attachments_of
from services.agents.model.images import Order, estimate
from tests.secrets.test_retention import pass_days
from tests.support import documents as made
from tests.support.creative import composed, hand_in, made_image
from tests.support.images import refusal
from tests.support.model import call, hang, submit
from tests.support.receiver import SECRET, Receiver

DRAW = call("make_image", prompt="A tin of tea.", shape="portrait")


@pytest.fixture
def environ(environ):
    return environ | {"HOOK_SECRET": SECRET}


async def with_photo(office):
    return {"attached/1": await office.client.upload("tin.jpg", made.photo((600, 800)))}


def warnings_of(flow, office):
    company = office.company
    if flow.packet:
        return "\n".join(packet_document(flow.packet, company, company.today, whole=False).warnings)
    return "\n".join(result_document(flow, company, company.today).warnings)


async def test_a_call_is_intended_booked_at_its_price_and_capped(idle_office, model):
    idle_office.configure("[images]\nper_task = 1")
    await idle_office.start()
    model.images.script(refusal(429, "Slow down.", "rate_limit_exceeded"))
    model.script("creative", DRAW, DRAW, composed(made_image), hand_in)
    flow = await idle_office.spawn("creative")

    assert [each.path for each in model.images.requests] == ["generations"] * 2
    assert model.by("creative")[2].results[1]["no_image"] == "limit"
    calls = [each for each in await idle_office.events(flow=flow.id) if getattr(each.body, "image", False)]
    assert [each.type.rpartition("_")[2] for each in calls] == ["requested", "failed", "requested", "replied"]
    assert calls[-1].body.usage.micro_usd == 100 * 5 + 1500 * 30
    [(spent,)] = await idle_office.log.database.query(
        "SELECT micro_usd FROM accounts WHERE budget LIKE '%%gpt-image%%'", []
    )
    assert spent == 45_500 < flow.usage.micro_usd
    assert not warnings_of(flow, idle_office)


async def test_an_image_that_the_budget_cannot_pay_for_waits_for_more(idle_office, model):
    idle_office.configure("[images]\nusd_per_image = 3\n[budgets]\nflow = { usd = 2 }")
    await idle_office.start()
    model.script("creative", DRAW, composed(made_image), hand_in)
    flow = await idle_office.client.spawn("creative", "Draw.")
    await idle_office.until("task.held")
    assert not model.images.requests

    await idle_office.client.set_budget("flow", usd=10)
    assert (await idle_office.wait(flow)).status == "completed"
    assert len(model.images.requests) == 1


async def test_a_call_that_a_crash_lost_is_booked_and_counts_towards_the_cap(idle_office, model):
    idle_office.configure("[images]\nper_task = 1\nusd_per_image = 0.5")
    await idle_office.start()
    reached = asyncio.Event()
    model.images.script(lambda request: reached.set() or hang(request))
    model.script("creative", DRAW)
    flow = await idle_office.client.spawn("creative", "Draw.")
    await reached.wait()
    await idle_office.stop("agents")
    await idle_office.start("agents")
    flow = await idle_office.wait(flow)
    assert len(model.images.requests) == 1
    assert 500_000 < flow.usage.micro_usd < 1_000_000


async def test_he_gets_the_description_and_the_reason_when_no_image_comes(office, model):
    cases = [
        (web.Response(status=404), "沒有提供這個圖片模型"),
        (refusal(400, "Rejected by the safety system.", "moderation_blocked"), "內容審查"),
        (refusal(429, "Top up.", "insufficient_quota"), "額度用完"),
        (web.json_response({"created": 1, "data": [{"url": f"{model.url}/a.png"}]}), "沒有回傳圖片"),
        (b"not a picture", "沒有回傳圖片"),
    ]
    for number, (reply, told) in enumerate(cases, 1):
        model.images.script(reply)
        model.script("creative", DRAW)
        flow = await office.spawn("creative")
        assert "只有文字描述" in warnings_of(flow, office) and told in warnings_of(flow, office)
        assert len(model.images.requests) == number


async def test_with_no_endpoint_and_no_sight_words_go_on_his_photo_and_he_is_told(idle_office, model):
    idle_office.configure('[images]\nmodel = "none"\n[models.default]\nvision = false')
    await idle_office.start()
    model.script("creative", composed("tin.jpg"), hand_in)
    files = await with_photo(idle_office)
    flow = await idle_office.wait(
        await idle_office.client.run("content", params={"request": "貼文"}, files=files)
    )

    assert "make_image" not in model.by("creative")[0].tools
    assert len(attachments_of(*flow.packet.sections.values())) == 1
    for told in ("沒有可用的圖片生成服務", "作者沒看到", "審查員沒看到圖"):
        assert told in warnings_of(flow, idle_office)


async def test_erasing_words_removes_the_picture_that_they_are_set_on(office, model, kingclaw):
    model.script("creative", composed("tin.jpg", headline="王小明生日快樂"), hand_in)
    flow = await office.spawn("creative", files=await with_photo(office))
    [file] = attachments_of(flow.result.content)
    content = await read_attachment(office.log, file)
    assert hashlib.sha256(content).hexdigest() == file.hash
    assert Image.open(io.BytesIO(content)).size == (1080, 1350)

    assert json.loads(await kingclaw.text("erase", "--json", "--yes", stdin="王小明生日\n"))
    with pytest.raises(BadInput, match="no longer stored"):
        await read_attachment(office.log, file)


async def test_a_connector_gets_the_approved_bytes_and_prune_keeps_only_those(
    idle_office, model, kingclaw, database_url
):
    office = idle_office
    async with Receiver().serving() as receiver:
        office.configure(receiver.connectors("files = true"))
        await office.start()
        draft = composed(made_image, format="line_ad")
        model.script("creative", DRAW, composed(made_image), draft, submit(pictures=["instagram_feed-1.jpg"]))
        await office.approve(flow := await office.order("content"))
    assert "不會一起送出" not in warnings_of(flow, office)
    [file], [sent] = attachments_of(*flow.packet.sections.values()), receiver.received[0].packet["files"]
    assert hashlib.sha256(base64.b64decode(sent["base64"])).hexdigest() == file.hash

    await pass_days(office, database_url, 8)
    await kingclaw.json("prune", "--days", "7")
    left = await office.log.database.query("SELECT hash FROM blobs WHERE position('JFIF' IN content) > 0")
    assert left == [(file.hash,)]


async def test_a_price_on_a_picture_is_checked_like_any_figure(office, model):
    with_price = submit(text="只要 NT$1,280", pictures=["instagram_feed-1.jpg"])
    model.script("creative", composed("tin.jpg", detail="只要 NT$1,280"), hand_in)
    model.always("creative", with_price)
    flow = await office.spawn("creative", files=await with_photo(office))
    assert "the pictures show 1,280" in model.by("creative")[2].results[1]["error"]
    assert "1,280" in flow.result.content["unsupported"][0]


async def test_copy_that_is_too_long_goes_back_and_a_format_that_it_left_out_is_warned_of(office, model):
    model.script("copywriter", submit(text="茶" * 46, formats=["google_display"]), submit(text="茶" * 76))
    model.script("creative", submit(pictures=["made-up.jpg"]), submit(formats=["line_ad"], text="圖" * 200))
    flow = await office.order("content")
    assert "at most 90 for text, where a Chinese character counts as two, and yours has 92" in str(
        model.by("copywriter")[1].results
    )
    assert "made-up.jpg" in model.by("creative")[1].results[0]["error"]
    assert "是 76，最多 75" in warnings_of(flow, office)


async def test_images_go_to_the_server_that_he_uses_and_an_unknown_model_has_a_cautious_price(idle_office):
    def found(config, **environ):
        idle_office.configure(config)
        return image_endpoint(idle_office.company, Settings({"KINGCLAW_MODEL": "any", **environ}))

    assert found("", OPENAI_API_KEY="k").model.host == "api.openai.com"
    assert found("", OPENAI_API_KEY="k", OPENAI_BASE_URL="https://api.deepseek.com") is None
    own = found('[images]\nmodel = "flux"\nbase_url = "http://127.0.0.1:9/v1"', OPENAI_API_KEY="k")
    assert not own.model.api_key
    usage = estimate(own, Order("Tea.", "square"))
    assert (usage.micro_usd, usage.unpriced) == (250_000, 1)


async def test_a_company_from_before_pictures_is_told_what_it_pays_for_and_what_is_not_sent(
    idle_office, model
):
    office = idle_office
    async with Receiver().serving() as receiver:
        office.configure(receiver.connectors())
        await office.start()
        model.script("creative", DRAW, composed(made_image, headline="这个冬天喝热茶"), hand_in)
        flow = await office.order("content")
    company = office.company
    card = repr(packet_document(flow.packet, company, company.today, whole=False))
    assert "付費生成了 1 張" in card and "不會一起送出" in warnings_of(flow, office)
    assert flow.packet.sections["creative"]["designs"][0]["headline"] == "這個冬天喝熱茶"
    [(_, said, _)] = image_findings(company, office.settings)
    assert "gpt-image" in said and "may pay for 4" in said
