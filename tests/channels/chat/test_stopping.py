"""What 「停止」 stops, case by case."""

from datetime import UTC, datetime

import pytest

from kingclaw.channels.chat.actions import Action, ChatReply, Heard
from kingclaw.channels.chat.commands import read_command
from kingclaw.channels.chat.stopping import read_stop
from kingclaw.company.loader import load_company
from kingclaw.platform.settings import Settings
from proto.plan import CHAT, Origin
from proto.views import Flow
from services.agents import tools

HERE, NOW = Origin("here"), datetime(2026, 3, 2, tzinfo=UTC)
JOBS = {"job": "Watch tea prices"}


def flow(name, title, order="spawn", origin=HERE, root=None):
    return Flow(name, order, title, "running", False, {}, {}, NOW, NOW, [], origin=origin, root=root)


AD, SITE = flow("ad", "Tea advert"), flow("site", "Rice site")
TURN, OTHER_TURN = flow("turn", "About the advert", CHAT), flow("other", "Hello", CHAT, Origin("there"))

# An action is taken, a list is what he is asked to choose from, and None is ordinary talk.
CASES = {
    "nothing is open": ("stop", [], {}, []),
    "the only work": ("stop", [AD, OTHER_TURN], {}, Action("cancel", "ad")),
    "one of two": ("stop", [AD, TURN], {}, ["ad", "turn"]),
    "work before its turn": ("stop", [TURN, flow("w", "Work", root="turn")], {}, Action("cancel", "w")),
    "only another conversation's turn": ("stop", [OTHER_TURN], {}, ["other"]),
    "perhaps an answer": ("cancel", [AD], {}, ["ad"]),
    "surely an answer": ("cancel", [], {}, None),
    "the flow replied to": ("stop", [AD, SITE], {"flow": "site"}, Action("cancel", "site")),
    "by name, work before a turn": ("stop advert", [TURN, AD], {}, Action("cancel", "ad")),
    "a turn by name": ("stop advert", [TURN, SITE], {}, Action("cancel", "turn")),
    "a name that fits nothing": ("stop taxes", [AD], {}, ["ad"]),
    "an id that is not open": ("stop aaaaaaaaa2", [AD], {}, Action("cancel", "aaaaaaaaa2")),
    "a word as long as an id": ("stop publishing", [AD], {}, ["ad"]),
    "an idiom": ("stop loss is too wide", [AD], {}, None),
    "a sentence": ("停止損失要設緊", [AD], {}, None),
    "a job by name": ("stop prices", [AD], {}, Action("stop_job", "job")),
    "a job or a flow": ("stop tea", [AD, SITE], {}, ["job", "ad"]),
    "the job replied to": ("stop", [AD], {"flow": "run"}, Action("stop_job", "job")),
    "a name over the job replied to": ("stop site", [SITE], {"flow": "run"}, Action("cancel", "site")),
}


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    return load_company(Settings({"KINGCLAW_HOME": str(tmp_path_factory.mktemp("home"))}), tools)


@pytest.mark.parametrize("text, flows, circumstances, expected", CASES.values(), ids=CASES)
def test_it_stops_only_what_he_plainly_means(company, text, flows, circumstances, expected):
    heard = Heard(HERE, "key", **circumstances)
    meant = read_stop(read_command(text), heard, flows, JOBS, "job" if heard.flow == "run" else None, company)
    assert ([c.action.target for c in meant.choices] if isinstance(meant, ChatReply) else meant) == expected
