"""Erasing changes what a person wrote in a file, and nothing else."""

import io
import zipfile

import openpyxl
import pytest

from kingclaw.platform.log.erased_text import of_file
from kingclaw.platform.phrase import Phrase
from proto.erasure import ERASED
from tests.support.workbooks import xlsx

PNG = b"\x89PNG\r\n\x1a\n\x00\x00"


def erased(words, content):
    return of_file(content, Phrase(words))


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def cells(content):
    return [*openpyxl.load_workbook(io.BytesIO(content)).active.values]


@pytest.mark.parametrize("start", [PNG, b"%PDF-1.4\n", b"PK\x03\x04\x00 cut short"])
def test_in_a_binary_file_only_a_long_phrase_is_matched(start):
    content = start + b" Amy 1085 amy@tea.example "
    for short in ("Amy", "1085"):
        assert erased(short, content) == (content, "", False)
    assert erased("amy@tea.example", content).content == start + b" Amy 1085 *************** "


@pytest.mark.parametrize("words", ["1085", "sheetData", "amp", "Calibri", "openxmlformats.org"])
def test_a_workbooks_structure_is_not_text(words):
    book = xlsx({"orders": [[f"R&D row{n}", n] for n in range(1200)]})
    assert erased(words, book).content == book


def test_a_workbooks_text_and_long_numbers_are_erased():
    book = xlsx({"a": [["PIN 1085 <R&D>", 1085], ["王小明", 912345678]]})
    for words in ("1085", "王小明", "912345678"):
        book, _, is_whole = erased(words, book)
        assert is_whole
    assert cells(book) == [(f"PIN {ERASED} <R&D>", 1085), (ERASED, ERASED)]


def test_the_place_of_a_cells_text_in_the_shared_list_is_kept():
    sheet = '<c r="A1085" t="s"><v>1085</v></c><c r="B1" t="str"><f>A1085</f><v>{}</v></c>'
    book = zipped({"[Content_Types].xml": "", "sheet1.xml": sheet.format(1085)})
    assert zipfile.Path(io.BytesIO(erased("1085", book).content), "sheet1.xml").read_text() == sheet.format(
        ERASED
    )


def test_words_that_an_editor_split_into_runs_are_found():
    def paragraph(*runs):
        return "<w:p>{}</w:p>".format("".join(f"<w:r><w:rPr/><w:t>{run}</w:t></w:r>" for run in runs))

    apart = paragraph("國王") + paragraph("小明")
    document = zipped({"[Content_Types].xml": "", "d.xml": paragraph("找王", "小", "明和王小明談") + apart})
    left = zipfile.Path(io.BytesIO(erased("王小明", document).content), "d.xml").read_text("utf-8")
    assert left == paragraph(f"找{ERASED}", "", f"和{ERASED}談") + apart


@pytest.mark.parametrize(
    "content", [xlsx({"Amy": [[1]]}), zipped({"Amy.txt": "a"}), zipped({"a.png": PNG}), b"a \xff\xff b\n"]
)
def test_a_file_that_may_still_hold_them_says_so(content):
    assert erased("Amy", content) == (content, "", False)


@pytest.mark.parametrize(
    ("encoding", "end"),
    [
        ("gbk", b""),
        ("big5hkscs", "游錫堃".encode("big5hkscs")),
        ("cp950", b"\xa4"),
        ("utf-8", "李大".encode()[:-1]),
        ("utf-16", b"\x4e"),
        ("utf-16-le", b""),
    ],
)
def test_text_is_searched_in_its_own_encoding_even_if_cut_short(encoding, end):
    new = erased("王小明", "name\n王小明\n".encode(encoding) + end)
    assert new.content == f"name\n{ERASED}\n".encode(encoding) + end and new.is_whole


def test_half_of_a_big5_character_is_no_letter():
    content = "你my".encode("cp950")
    assert b"Amy" in content and erased("Amy", content).content == content


def test_figures_stay_figures():
    prices = b"date,close\n2026-01-02,1085.0\n"
    assert erased("1085", prices).content == prices
    assert erased("1085", b'{"max":1085,"pin":"1085"}').content == b'{"max":1085,"pin":"[erased]"}'
