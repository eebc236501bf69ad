"""Classes gain optional fields, and what was stored before goes on working."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import proto
from kingclaw.errors import BadInput
from kingclaw.platform.log.request_ids import request_id
from proto import company_events as ce
from proto import contract, requests, subjects
from proto.events import BODIES
from proto.work import Usage

ROOT = Path(proto.__file__).parents[1]
# Each line has a subject, the id that the release d0bfcfb gave a request, and that request.
RELEASED_IDS = [
    *map(json.loads, Path(__file__).with_name("released_request_ids.jsonl").read_text("utf-8").splitlines())
]
GROWING = {
    "work": ["Packet", "PacketReview", "Usage", "Feedback"],
    "plan": ["FileRef"],
    "requests": ["Request"],
    "company_events": ["Profile"],
    "memory": ["EntryWritten", "Entry"],
}


@pytest.fixture
def grown(tmp_path):
    """A copy of the source in which the stored classes have one more field."""
    for package in ("proto", "kingclaw", "services"):
        shutil.copytree(ROOT / package, tmp_path / "grown" / package)
    for module, names in GROWING.items():
        path = tmp_path / f"grown/proto/{module}.py"
        source = path.read_text("utf-8")
        for name in names:
            whole_class = rf"^class {name}\(.*\n(?:(?: .*)?\n)*"
            source, count = re.subn(whole_class, r"\g<0>    added: str | None = None\n", source, flags=re.M)
            assert count == 1
        path.write_text(source, "utf-8")
    return tmp_path / "grown"


async def test_an_older_packet_is_shown_and_sent_as_it_was_stored(wired, hook, kingclaw, grown):
    await wired.start("memory")
    flow = await wired.quant()
    await wired.client.revise(flow.pending[0].id, "Once more.")
    [approval] = (await wired.wait(flow)).pending
    shown = await kingclaw.json("approvals", "show", approval.id)
    await wired.stop()

    kingclaw.program = [sys.executable, "-B", "-m", "kingclaw"]
    kingclaw.environ = kingclaw.environ | {"PYTHONPATH": str(grown)}
    assert "added" in (await kingclaw.json("tasks", "flow", "show", flow.id))["packet"]
    assert await kingclaw.json("approvals", "show", approval.id) == shown
    assert (await kingclaw.json("approvals", "approve", approval.id))["action"] == "done"
    [sent] = hook.received
    assert hashlib.sha256(sent.body).hexdigest() == approval.hash and sent.packet == shown["packet"]
    assert (await kingclaw.json("costs"))["total"]["calls"] == shown["packet"]["usage"]["calls"]
    assert (await kingclaw.json("memory", "diff"))["cost"]["calls"] == shown["packet"]["usage"]["calls"]
    await kingclaw.text("rebuild")
    assert (await kingclaw.json("status"))["parked"] == []


def test_usage_adds_its_numbers_and_keeps_the_rest():
    class Grown(Usage, frozen=True):
        tier: str | None = None
        images: int = 0

    total = Grown(calls=1, tier="flex", images=2) + Grown(calls=2, images=1)
    assert total == Grown(calls=3, tier="flex", images=3)


@pytest.mark.parametrize(("subject", "released", "given"), RELEASED_IDS)
def test_a_request_has_its_released_id_until_a_new_field_is_used(subject, released, given):
    kind = contract.REQUESTS[subject][0]
    new = [("added", str | None, None), ("more", list[str], msgspec.field(default_factory=list))]
    grown = msgspec.defstruct(kind.__name__, new, bases=(kind,), kw_only=True)
    assert str(request_id(msgspec.convert(given, kind))) == released
    assert str(request_id(msgspec.convert(given, grown))) == released
    assert str(request_id(msgspec.convert(given | {"added": "x"}, grown))) != released
    # An older service takes it from a newer caller.
    msgspec.json.decode(msgspec.json.encode(msgspec.convert(given, grown)), type=kind)


def test_nothing_that_is_stored_or_replied_refuses_an_unknown_key():
    replies = [reply for _, reply in contract.REQUESTS.values()]
    _, schemas = msgspec.json.schema_components([*BODIES.values(), *replies])
    assert [name for name, schema in schemas.items() if schema.get("additionalProperties") is False] == []


async def test_a_profile_is_stored_whole_and_a_misspelt_key_is_an_error(office):
    def propose(**changes):
        request = requests.ProposeProfile(changes=changes)
        return office.bus.request(subjects.CEO_PROPOSE_PROFILE, request, requests.Done)

    with pytest.raises(BadInput, match="bussiness"):
        await propose(bussiness="Tea")
    await propose(business="Tea")
    [event] = await office.events(ce.ProfileProposed.TYPE)
    assert (*msgspec.json.decode(event.data)["profile"],) == ce.Profile.__struct_fields__

    office.configure('[profile]\nbussiness = "Tea"')
    with pytest.raises(BadInput, match="did you mean 'business'"):
        _ = office.company


@pytest.mark.slow
def test_a_client_in_a_fresh_process_knows_every_body():
    code = """
import importlib, pkgutil, proto
from kingclaw import Client
from proto.events import BODIES
known = {*BODIES}
for module in pkgutil.iter_modules(proto.__path__):
    importlib.import_module(f"proto.{module.name}")
assert "job.added" in known and known == {*BODIES}
"""
    subprocess.run([sys.executable, "-c", code], check=True)
