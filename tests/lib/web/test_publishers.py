import pytest

from kingclaw.lib.web.publishers import names_publisher


@pytest.mark.parametrize(
    ("text", "publisher", "is_named"),
    [
        ("據鉅亨網報導", "Anue World", True),
        ("據CNA報導", "中央社 CNA", True),
        ("(Commercial Times, 12 June)", "工商時報", True),
        ("Yahoo 股市", "Yahoo Taiwan", True),
        ("marketing dive says", "Marketing Dive", True),
        ("Manuel says", "Anue", False),
        ("Yahoo Finance", "Yahoo Taiwan", False),
        ("中央社", "Anue", False),
    ],
)
def test_a_publisher_is_known_by_any_of_its_names(text, publisher, is_named):
    assert names_publisher(text, publisher) == is_named
