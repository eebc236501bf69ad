import hashlib
import io
import re

from PIL import Image

from proto.attachments import Attachment, attachments_of
from services.discord_bridge.post import Post, with_files
from tests.support import documents as made
from tests.support.creative import composed, hand_in, made_image
from tests.support.model import call


def pictures_in(post):
    return {name: content for name, content in post.files.items() if name.endswith(".jpg")}


async def test_a_campaign_goes_from_his_photo_to_an_approved_post(desk, fake, model):
    request = [{"name": "request", "value": "冬茶貼文"}]
    model.script("ceo", call("run_order", order="content", params=request, attachments=["tin.HEIC"]))
    edit = call("make_image", prompt="On a table.", shape="portrait", sources=["tin.HEIC"])
    model.script("creative", edit, composed(made_image), composed(made_image, format="story"), hand_in)
    await fake.chairman.say("dashboard", "用這張做貼文", files={"tin.HEIC": made.TURNED_HEIC})
    first = await desk.post("approvals", "-a1")

    [sent] = model.images.requests
    assert sent.path == "edits" and not Image.open(io.BytesIO(sent.sources[0]), formats=["JPEG"]).getexif()
    shown = [*pictures_in(first).values()]
    assert [Image.open(io.BytesIO(each)).size for each in shown] == [(1080, 1350), (1080, 1920)]
    assert model.by("creative")[-1].pictures[-2:] == shown == model.by("reviewer")[-1].pictures[:2]
    assert "⚠️" not in first.text and "付費生成了 1 張" in first.text

    def earlier_image(request):
        return re.search(r"image-\w+", request.brief)[0]

    model.script("creative", composed(earlier_image, headline="冬茶到了"), hand_in)
    await fake.chairman.say("approvals", "退回：圖片上改成冬茶到了", reply_to=first)
    second = await desk.post("approvals", "-a2")
    await fake.chairman.click(second, "批准")
    final = await desk.post("approvals", "原始尺寸")

    assert len(model.images.requests) == 1
    packet = (await desk.office.bodies("approval.requested"))[-1].packet
    bound = {file.name: file.hash for file in attachments_of(*packet.sections.values())}
    assert {name: hashlib.sha256(each).hexdigest() for name, each in final.files.items()} == bound
    assert final.files == pictures_in(second) != {"instagram_feed-1.jpg": shown[0]}


def test_files_that_a_card_has_no_room_for_follow_it():
    files = [Attachment(f"{n}.py", "0" * 64) for n in range(20)]
    posts = with_files([Post("Card", attachment=("a.txt", "All"))], files)
    assert [len(post.files) for post in posts] == [9, 10, 1]
