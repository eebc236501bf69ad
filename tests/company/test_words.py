from string import Formatter
from typing import get_args

import pytest

from kingclaw.company.files import Layers
from kingclaw.lib.words import Language
from tests.support.company import default_company

TEAMS = default_company().teams.installed


def placeholders(team, language):
    return {
        key: {name for _, name, _, _ in Formatter().parse(text) if name is not None}
        for key, text in Layers({team: TEAMS[team]}).words(language).items()
    }


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("language", sorted(set(get_args(Language)) - {"en"}))
def test_every_language_has_the_same_keys_and_placeholders(team, language):
    assert (TEAMS[team].folder / f"words/{language}.toml").exists()
    assert placeholders(team, language) == placeholders(team, "en")
