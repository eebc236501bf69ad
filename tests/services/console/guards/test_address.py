"""The console's settings, and what counts as its address. Nothing here connects."""

import pytest

from kingclaw.errors import BadInput
from kingclaw.platform.console_address import LISTEN, URL, is_console, listen_address, public_url
from kingclaw.platform.secrets import REMOVED, Secrets
from kingclaw.platform.settings import Settings
from kingclaw.platform.sign_ins import link_to, new_token


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("https://Desk.example.ts.net/", "https://desk.example.ts.net"),
        ("https://desk.example:443", "https://desk.example"),
        ("https://desk.example:8443", "https://desk.example:8443"),
        ("http://[::1]:8420", "http://[::1]:8420"),
    ],
)
def test_his_address_is_read_as_a_browser_writes_it(typed, read):
    assert public_url(Settings({URL: typed})) == read


@pytest.mark.parametrize(
    "typed", ["desk.example", "http://desk.example", "https://desk.example/a", "https://a@desk.example"]
)
def test_an_address_that_is_unsafe_or_cannot_work_is_refused(typed):
    with pytest.raises(BadInput, match=URL):
        public_url(Settings({URL: typed}))


@pytest.mark.parametrize("typed", ["8420", "127.0.0.1:0", "127.0.0.1:70000"])
def test_a_bad_place_to_listen_is_refused(typed):
    with pytest.raises(BadInput, match=LISTEN):
        listen_address(Settings({LISTEN: typed}))


def test_the_console_is_known_by_its_name_and_by_its_port_on_any_private_address(tmp_path):
    settings = Settings({"KINGCLAW_HOME": str(tmp_path), URL: "https://desk.example", LISTEN: "0.0.0.0:8420"})
    assert is_console(settings, "desk.example.", 443, private=False)
    assert is_console(settings, "web", 8420, private=True)
    assert not is_console(settings, "news.example", 8420, private=False)
    assert not is_console(settings, "wiki", 443, private=True)


def test_a_pasted_link_is_blanked():
    link = link_to("https://desk.example", new_token())
    assert Secrets().blank(f"打不開<{link}>") == f"打不開<https://desk.example/sign-in/{REMOVED}>"
