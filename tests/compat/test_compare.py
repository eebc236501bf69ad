"""The comparisons catch a removal and pass an addition. These need no server."""

from typing import Literal

import msgspec
import pytest
import typer

from kingclaw import Client
from kingclaw.operations.deciding import Deciding
from proto import subjects
from tests.compat import surface
from tests.compat.compare import breaks, differences
from tests.compat.driving import keys

FIELDS = {"id": (str,), "side": (Literal["buy", "sell"] | None, None), "note": (str, "")}


def request(is_input=True, **changes):
    fields = [(name, *field) for name, field in (FIELDS | changes).items() if field]
    inner = msgspec.defstruct("Inner", fields, kw_only=True)
    outer = msgspec.defstruct("Outer", [("items", list[inner])])
    return surface.shape(msgspec.json.schema(outer), is_input=is_input)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"note": None}, "note is gone"),
        ({"note": (str,)}, "note is now required"),
        ({"limit": (int,)}, "limit is now required"),
        ({"id": (int,)}, "string is gone"),
        ({"side": (Literal["buy"] | None, None)}, "sell is gone"),
        ({"side": (Literal["buy", "sell"], "buy")}, "null is gone"),
        ({"note": (Literal["a"], "a")}, "any is now ['a']"),
    ],
)
def test_a_schema_that_takes_less_fails(change, told):
    [found] = breaks(request(), request(**change))
    assert found.endswith(told)


@pytest.mark.parametrize(
    "change",
    [
        {"limit": (int, 5)},
        {"id": (str | None, None)},
        {"side": (Literal["buy", "sell", "hold"] | None, None)},
        {"side": (str | None, None)},
    ],
)
def test_a_schema_that_takes_more_passes(change):
    assert breaks(request(), request(**change)) == []


def test_a_reply_may_gain_a_field_that_is_always_there():
    assert breaks(request(is_input=False), request(is_input=False, limit=(int,))) == []


def test_a_command_may_gain_an_option_and_may_not_lose_one():
    def described(function):
        app = typer.Typer(add_completion=False)
        app.command()(function)
        return surface.commands(typer.main.get_command(app))

    def released(order: str, symbol: str = ""): ...
    def wider(name: str, symbol: str = "", adjusted: bool = False): ...
    def narrower(order: str, data: str): ...

    assert breaks(described(released), described(wider)) == []
    assert breaks(described(released), described(narrower)) == [
        "/kingclaw: --symbol is gone",
        "/kingclaw: argument 2 is now required",
    ]


def test_a_removal_from_the_real_surface_fails(release, monkeypatch):
    async def wait(self, flow_id): ...

    surface.python(release.surface["python"])  # imported while all is still there
    monkeypatch.delattr(Deciding, "approve")
    monkeypatch.setattr(Client, "wait", wait)
    monkeypatch.delattr(subjects, "CEO_RUN")
    monkeypatch.setattr(subjects, "APPROVE", "kingclaw.chairman.accept")
    released = release.surface["python"] | {"proto.moved": {"Name": {}}}
    assert set(breaks(released, surface.python(released))) >= {
        "/kingclaw/Client: approve is gone",
        "/kingclaw/Client/wait/by name: flow is gone",
        "/proto.subjects: CEO_RUN is gone",
        "/proto.subjects/APPROVE: kingclaw.chairman.approve is now kingclaw.chairman.accept",
        ": proto.moved is gone",
    }


def test_output_may_gain_a_key_and_may_not_lose_or_change_one():
    released = [{"id": "a", "usage": {"calls": 2}}]
    assert differences(released, [{"id": "a", "mode": "live", "usage": {"calls": 2, "images": 0}}]) == []
    assert differences(released, [{"usage": {"calls": 3}}]) == [
        "/0: id is gone",
        "/0/usage/calls: 2 is now 3",
    ]
    assert differences(released, []) == [": 1 items are now 0"]
    assert keys(released) - keys([{"id": "a", "usage": {}}]) == {"[].usage.calls"}
