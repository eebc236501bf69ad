import json
from typing import get_type_hints

import jsonschema
import msgspec

from kingclaw.company.streams import request_at
from kingclaw.platform.bus import Bus
from proto import contract, subjects


async def test_the_table_is_exactly_what_the_services_serve(idle_office, monkeypatch):
    served, serve = {}, Bus.serve

    def recording(bus, name, description, endpoints):
        for subject, request, handle in endpoints:
            if subject.startswith("kingclaw.agent."):
                subject = f"kingclaw.agent.ROLE.{subject.rpartition('.')[2]}"
            if of_team := request_at(subject, idle_office.company):
                assert request is of_team.request and subject not in contract.REQUESTS
            else:
                served[subject] = request, get_type_hints(handle)["return"]
        return serve(bus, name, description, endpoints)

    monkeypatch.setattr(Bus, "serve", recording)
    await idle_office.start("memory", "ceo", "scheduler", "agents")
    assert served == contract.REQUESTS
    named = {s for s in vars(subjects).values() if isinstance(s, str) and s.startswith("kingclaw.")}
    assert named - served.keys() == {subjects.EVENTS}


async def test_real_events_and_replies_fit_the_printed_schemas(office, kingclaw):
    schemas = json.loads(await kingclaw.text("schemas"))

    def fits(subject, part, value):
        return jsonschema.Draft202012Validator(schemas[subject][part]).is_valid(value)

    await office.quant()
    one_of_each = {event.type: json.loads(msgspec.json.encode(event)) for event in await office.events()}
    assert [
        kind for kind, event in one_of_each.items() if not fits(subjects.event(kind), "message", event)
    ] == []
    assert not fits("kingclaw.events.flow.started", "message", one_of_each["flow.started"] | {"data": {}})

    good, bad = {"role": "secretary", "message": "Hello."}, {"role": "secretary", "mesage": "Hello."}
    assert fits(subjects.CEO_SEND, "request", good) and not fits(subjects.CEO_SEND, "request", bad)
    assert fits(subjects.CEO_SEND, "reply", await office.raw_request(subjects.CEO_SEND, good))
    assert fits(subjects.CEO_SEND, "error", await office.raw_request(subjects.CEO_SEND, bad))
    one = json.loads(await kingclaw.text("schemas", "kingclaw.agent.reviewer.send"))
    assert one == schemas["kingclaw.agent.ROLE.send"]
    assert "did you mean 'kingclaw.ceo.run'" in (await kingclaw("schemas", "kingclaw.ceo.rnu")).err
