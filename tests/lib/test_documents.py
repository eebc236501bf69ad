"""The parsers are called directly where the rule is theirs, since each child process takes a moment."""

import io

import docx
import pptx
import pytest
from docx.oxml.ns import nsdecls
from docx.oxml.parser import parse_xml
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from kingclaw.errors import BadInput
from kingclaw.lib.documents import (
    Refused,
    kind_of,
    pdf,
    pictures,
    read_document,
    render,
    slides,
    unpack,
    word,
)
from kingclaw.lib.documents.audio import seconds_of
from kingclaw.lib.documents.limits import LIMITS
from tests.support import documents as made
from tests.support.documents import photo, saved, zipped
from tests.support.workbooks import xlsx

COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def reason(read, *arguments):
    with pytest.raises(Refused) as refused:
        read(*arguments)
    return refused.value.reason


def parts(content):
    return pictures.jpegs(pictures.opened(content), 1)


def test_a_file_is_known_by_its_content():
    kinds = {
        "picture": [photo(), photo(kind="PNG"), photo(kind="WEBP"), made.TURNED_HEIC],
        "pdf": [made.pdf("a"), b"\r\n" + made.scan()],
        "word": [made.word("a")],
        "workbook": [xlsx({"a": [[1]]})],
        "zip": [zipped({"a.docx": made.word("a")}), zipped({})],
        "audio": [made.voice_note(), b"\0\0\0\x1cftypM4A hdlr\0\0\0\0\0\0\0\0soun"],
        "video": [b"\0\0\0\x14ftypqt  hdlr\0\0\0\0mhlrvide"],
        "old_office": [COMPOUND + "WordDocument".encode("utf-16-le")],
        "encrypted": [COMPOUND + "EncryptedPackage".encode("utf-16-le")],
        "text": [b"BMW sales", b"ID3,name", b"A file begins with %PDF-1.4", "字".encode("utf-16")],
    }
    assert {kind: {*map(kind_of, files)} for kind, files in kinds.items()} == {kind: {kind} for kind in kinds}


@pytest.mark.parametrize("content", [photo(turned=True), made.TURNED_HEIC], ids=["jpeg", "heic"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(content):
    [jpeg] = parts(content)
    image = Image.open(io.BytesIO(jpeg.content))
    assert image.size == (64, 128) and not image.getexif()
    assert image.getpixel((32, 10))[0] > 200 and image.getpixel((32, 118))[2] > 200


def test_a_photo_is_scaled_down_and_a_long_screenshot_is_cut_into_legible_parts():
    assert pictures.fitted_size(4032, 3024) == (1568, 1176)
    assert pictures.fitted_size(1179, 2556) == (723, 1568)
    long = parts(photo((900, 5400)))
    assert [(each.part, each.width) for each in long] == [(f"{n} of 4", 800) for n in (1, 2, 3, 4)]
    assert max(each.height for each in long) <= 1568 and sum(each.height for each in long) == 4800 + 3 * 80
    assert reason(pictures.fitted_size, 1170, 50_000) == "too_tall"


@pytest.mark.parametrize("ink", ["black", "white"])
def test_a_drawing_on_a_transparent_ground_stays_visible(ink):
    image = Image.new("RGBA", (32, 32))
    image.paste(ink, (0, 0, 16, 32))
    low, high = Image.open(io.BytesIO(parts(saved(image.save, "PNG"))[0].content)).convert("L").getextrema()
    assert high - low > 100


def test_a_pdf_gives_its_text_and_its_scanned_pages_as_pictures():
    written = pdf.read(made.pdf("Total 1,200", "", "The end"))
    assert (written.text, written.unwritten) == ("[page 1]\nTotal 1,200\n\n[page 2]\n\n[page 3]\nThe end", ())
    scan = made.scan(3)
    assert read_document(scan).unwritten == (1, 2, 3)
    assert [(each.number, each.height) for each in render(scan, (3, 1))] == [(3, 1568), (1, 1568)]
    with pytest.raises(BadInput, match="1 to 3"):
        render(scan, (4,))


def test_word_gives_tables_headers_and_tracked_insertions_but_no_deletions():
    document = docx.Document(
        io.BytesIO(made.word("報價單", rows=[["品項", "", "單價"], ["紅茶", "大", "30"]]))
    )
    document.sections[0].header.paragraphs[0].text = "林記茶行"
    for change in (
        "<w:ins {}><w:r><w:t>（新）</w:t></w:r></w:ins>",
        "<w:del {}><w:r><w:t>舊</w:t></w:r></w:del>",
    ):
        document.paragraphs[0]._p.append(parse_xml(change.format(nsdecls("w"))))
    text = word.read(saved(document.save)).text
    assert text == "報價單（新）\n品項 |  | 單價\n紅茶 | 大 | 30\n\n[header]\n林記茶行"


def test_a_word_file_of_pasted_screenshots_is_its_pictures():
    content = made.word("如圖", picture=photo(kind="PNG"))
    assert (word.read(content).text, word.read(content).unwritten) == ("如圖\n[picture 1]", (1,))
    assert word.picture(content, 1).size == (128, 64)


def test_slides_give_groups_tables_charts_and_notes():
    deck, box = pptx.Presentation(), (0, 0, 9000, 9000)
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "春季計畫"
    slide.shapes.add_group_shape().shapes.add_textbox(*box).text = "群組裡"
    for cell, text in zip(
        slide.shapes.add_table(1, 2, *box).table.iter_cells(), ["預算", "500"], strict=True
    ):
        cell.text = text
    data = CategoryChartData()
    data.categories = ["一月", "二月"]
    data.add_series("營收", [12, 34])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, *box, data)
    slide.notes_slide.notes_text_frame.text = "別提折扣"
    assert slides.read(saved(deck.save)).text.splitlines() == [
        *("[slide 1]", "春季計畫", "群組裡", "預算 | 500"),
        *("[chart]", "營收", "一月 | 二月", "12 | 34", "[notes] 別提折扣"),
    ]


@pytest.mark.parametrize("encoding", ["cp950", "utf-8"])
def test_names_in_a_zip_are_read_as_windows_and_a_mac_write_them(encoding):
    name = "功能/許可.txt".encode(encoding)  # in CP950, two of these end in the byte of a backslash
    content = zipped({"x" * len(name): "內容", "__MACOSX/._a": "", "empty/": ""}).replace(
        b"x" * len(name), name
    )
    assert read_document(content).members == ("功能/許可.txt",)
    assert unpack(content, "功能/許可.txt") == "內容".encode()


def test_what_is_past_a_limit_or_cannot_be_opened_is_refused_by_name(monkeypatch):
    locked = bytearray(zipped({"a.txt": "a"}))
    locked[locked.index(b"PK\1\2") + 8] |= 1
    assert reason(read_document, bytes(locked)) == reason(read_document, made.LOCKED_PDF) == "encrypted"
    assert reason(read_document, photo((640, 480))[:-900]) == reason(pdf.read, b"%PDF-1.7\n") == "damaged"
    assert reason(read_document, b"") == "empty" and reason(read_document, bytes(range(256))) == "unknown"
    assert reason(pdf.read, made.pdf(*[""] * 301)) == "pages"
    assert reason(pictures.read, saved(Image.new("1", (11_000, 10_001)).save, "PNG")) == "pixels"
    assert reason(read_document, zipped({str(n): "" for n in range(20_001)})) == "unpacking"
    assert reason(seconds_of, made.voice_note(20 * 60 + 1)) == "recording"
    assert seconds_of(made.voice_note(42)) == 42

    monkeypatch.setitem(LIMITS, "unpacked_mib", 1)
    for name in ("a.txt", "word/document.xml"):
        assert reason(read_document, zipped({name: bytes(2**20 + 1)})) == "unpacking"
    monkeypatch.setitem(LIMITS, "memory_mib", 1)
    assert reason(read_document, made.pdf("Too much for one MiB.")) == "heavy"
