import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.memory.search.terms import MAX_QUERY_TERMS, document_terms, query_terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("臺灣的回測", "台湾的回测"),
        ("為什麼裡面", "为什么里面"),
        ("爲什麼裏面", "為什麼裡面"),
        ("ＯＢ支撐　２３３０", "ob支撐 2330"),
        ("Backtesting strategies", "backtested strategy"),
        ("the chairman's café", "chairman cafe"),
        ("1,250,000 元", "1250000元"),
        ("台積\u200b電", "台積電"),
    ],
)
def test_spellings_of_one_thing_have_the_same_terms(one, other):
    assert document_terms(one) == document_terms(other)
    assert query_terms(one) == query_terms(other)


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("OB支撐", ["ob", "支撑"]),
        ("台積電，漲", ["台积", "积电", "涨"]),
        ("2330.TW 跌 3.5%", ["2330", "tw", "跌", "3.5"]),
        ("MA20", ["ma20", "ma", "20"]),
        ("what is on IT", ["it"]),
        ("to be", ["to", "be"]),
        ("？！ \x00 ' & %", []),
    ],
)
def test_what_a_query_looks_for(query, terms):
    assert query_terms(query).main == terms


@given(st.text("台積電臺湾回測麼么後后乾", min_size=1, max_size=12), st.data())
def test_any_part_of_an_unspaced_sentence_finds_it(sentence, data):
    start = data.draw(st.integers(0, len(sentence) - 1))
    part = sentence[start : data.draw(st.integers(start + 1, len(sentence)))]
    wanted = query_terms(part).main
    assert wanted and set(wanted) <= document_terms(sentence).keys()


def test_a_long_query_and_a_long_word_are_bounded():
    assert len(query_terms(" ".join(f"{n}" for n in range(500))).main) == MAX_QUERY_TERMS
    assert [*document_terms("x" * 10_000)] == ["x" * 64]
