import pytest

from kingclaw.channels.chat.commands import Command, addressee, read_command, read_members
from tests.services.ceo.story import company


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("批准", Command("approve")),
        (" 批准了！", Command("approve")),
        ("ＡＰＰＲＯＶＥ", Command("approve")),
        ("Approve: looks good", Command("approve", "looks good")),
        ("駁回，風險太高", Command("reject", "風險太高")),
        ("不批准", Command("reject")),
        ("駁回風險太高", Command("reject", "風險太高", distinct=False)),
        ("退回修改 停損太寬", Command("revise", "停損太寬")),
        ("停止 [量化研究]", Command("cancel", "量化研究")),
        ("停止「２３３０」", Command("cancel", "2330")),
        ("「停止 量化研究」", Command("cancel", "量化研究")),
        ("「全部暫停。」", Command("pause")),
        ("取消", Command("cancel", distinct=False)),
        ("全部暫停。", Command("pause")),
        ("停止全部", Command("pause")),
        ("stop all", Command("pause")),
        ("恢復", Command("resume")),
        ("進度？", Command("status")),
        ("召集量化團隊討論 [台積電能買嗎？]", Command("discuss", "台積電能買嗎？", members="量化團隊")),
        ("請召集行銷和內容來討論：新品", Command("discuss", "新品", members="行銷和內容")),
        ("Convene the quant team to discuss TSMC", Command("discuss", "TSMC", members="quant team")),
        ("批准嗎", None),
        ("approve?", None),
        ("approvers are slow", None),
        ("stopwatch", None),
        ("我還不想批准", None),
        ("今天進度如何", None),
    ],
)
def test_commands_are_told_from_talk(text, command):
    assert read_command(text) == command


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("量化團隊", ["quant"]),
        ("量化、行銷團隊與工程師", ["quant", "marketing", "engineer"]),
        ("量化策略研究員跟審查員", ["quant_strategist", "reviewer"]),
        ("Marketing and content teams", ["marketing", "content"]),
        ("全體", ["management", "quant", "marketing", "content", "engineering"]),
        ("量化和業務團隊", []),
        ("", []),
    ],
)
def test_members_are_all_understood_or_none_is(text, members):
    assert read_members(text, company()) == members


@pytest.mark.parametrize(
    ("text", "role", "rest"),
    [
        ("秘書，進度如何", "secretary", "進度如何"),
        ("@CEO 停止", "ceo", "停止"),
        ("文案要改一下", None, "文案要改一下"),
    ],
)
def test_a_role_can_be_addressed(text, role, rest):
    assert addressee(text, company()) == (role, rest)
