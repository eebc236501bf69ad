from datetime import date, timedelta
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from kingclaw.present.documents import packet_document
from kingclaw.present.figures import price
from kingclaw.present.parts import Table
from kingclaw.words import Words
from proto.deliverables import DELIVERABLES
from proto.plan import ApprovalKind
from proto.views import ApprovalStatus, FlowStatus, StepStatus
from tests.support.model import HOLD


@pytest.mark.parametrize(
    ("value", "shown"), [(1074.999878, "1,075"), (558.5, "558.5"), (100, "100"), (0.00001234, "0.00001234")]
)
def test_prices_are_shown_as_people_write_them(value, shown):
    assert price(value) == shown


def test_every_field_choice_status_and_kind_has_a_word():
    wanted = {f"status.{s}" for kind in (FlowStatus, StepStatus, ApprovalStatus) for s in get_args(kind)}
    wanted |= {f"kind.{kind}" for kind in get_args(ApprovalKind)}
    for deliverable in DELIVERABLES.values():
        for name, hint in get_type_hints(deliverable).items():
            wanted |= set() if name in ("summary", "body", "run") else {f"field.{name}"}
            wanted |= {f"choice.{c}" for c in get_args(hint)} if get_origin(hint) is Literal else set()
    assert wanted - Words("zh-TW").texts.keys() == set()


async def test_a_packet_sets_the_backtest_beside_holding_and_warns_of_old_prices(office):
    packet = (await office.quant()).packet
    last = date.fromisoformat(packet.sections["prices"]["last"])
    assert packet_document(packet, office.company, last, whole=False).warnings == []

    document = packet_document(packet, office.company, last + timedelta(30), whole=True)
    assert document.warnings == [f"最後一筆價格是 {last}，已是 30 天前。"]
    [backtest] = [section for section in document.sections if section.heading.startswith("回測")]
    table, figures = backtest.parts[0], packet.sections["backtest"]["figures"]
    assert isinstance(table, Table)
    assert table.rows[0][1:] == [
        f"{side['total_return']:+.1%}" for side in (figures, figures["buy_and_hold"])
    ]
    assert backtest.parts[-1].text == HOLD
