import json
from urllib.parse import quote_plus

import pytest

from kingclaw.errors import BadInput
from kingclaw.platform.phrase import Phrase
from kingclaw.platform.text import clip, replace_spans
from services.discord_bridge.markup import literal

WORDS = '王小明 😀 "a_b*c" <x&y> 0912-345-678'


def erased(words, text):
    return replace_spans(text, Phrase(words).find(text), "#")


@pytest.mark.parametrize(
    "spelt",
    [
        str,
        str.upper,
        json.dumps,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(literal(text), ensure_ascii=False),
        quote_plus,
    ],
)
def test_words_are_found_however_they_were_escaped(spelt):
    assert erased(WORDS, spelt(f"前{WORDS}後")) == spelt("前X後").replace("X", "#")


def test_words_are_found_when_wrapped_or_clipped():
    assert erased(WORDS, WORDS.replace(" ", "\r\n  ")) == "#"
    assert erased(WORDS, clip(f"聯絡 {WORDS}", 20)) == "聯絡 #…"
    assert erased(WORDS, "王小明 是誰") == "王小明 是誰"


def test_short_words_are_found_only_whole():
    assert erased("Chen", r"kitchen Chen's 陳Chen a\nChen Cheng") == r"kitchen #'s 陳# a\n# Cheng"
    assert erased("4821", "PIN 4821, hash 9f4821ab") == "PIN #, hash 9f4821ab"


def test_a_number_is_not_found_inside_a_longer_one():
    assert (
        erased("1085", "1085.0 0.1085 1085.5 PIN 1085. a,1085,200") == "1085.0 0.1085 1085.5 PIN #. a,#,200"
    )
    assert erased("085", "1,085 and 085") == "1,085 and #"
    assert erased("1,085", "1,085,000 and 1,085") == "1,085,000 and #"
    assert erased("4" * 12, f"{'4' * 13} no{'4' * 12} {'4' * 12}.0") == f"{'4' * 13} no# #.0"
    assert erased("1085", json.dumps("密碼一1085")) == json.dumps("密碼一#")


@pytest.mark.parametrize("words", ["", " \n", "ab", "王", "a" * 20_001])
def test_too_little_or_too_much_is_refused(words):
    with pytest.raises(BadInput, match="give the words to erase on stdin"):
        Phrase(words)
