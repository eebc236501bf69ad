from string import Formatter
from typing import get_args

import pytest

from kingclaw.lib.words import Language, Words


def placeholders(language):
    return {
        key: {name for _, name, _, _ in Formatter().parse(text) if name is not None}
        for key, text in Words(language).texts.items()
    }


@pytest.mark.parametrize("language", sorted(set(get_args(Language)) - {"en"}))
def test_every_language_has_the_same_keys_and_placeholders(language):
    assert placeholders(language) == placeholders("en")
