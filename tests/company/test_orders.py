import pytest

from kingclaw.company.orders import fill, in_sequence
from kingclaw.errors import BadInput

WORK = 'id = "a", spawn = "quant_strategist", task = "Plan {symbol}"'
SAY = 'id = "b", send = "ceo", task = "Hi"'
REVIEW = 'id = "r", spawn = "reviewer", task = "Check"'
APPROVE = 'id = "ok", approve = "payment"'
APPROVE_WORK = f'{APPROVE}, after = ["a"], revise = "a", packet = {{x = "a"}}'


def order(*steps):
    listed = ", ".join(f"{{{step}}}" for step in steps)
    return {"orders/mine.toml": f'title = "Mine"\nparams = ["symbol"]\nsteps = [{listed}]'}


def ends(field, equals, reason="Done"):
    return f'{WORK}, end_when = {{field = "{field}", equals = "{equals}", reason = "{reason}"}}'


MISTAKES = {
    "length >= 1": [],
    "length <= 100": [f'id = "s{n}", send = "ceo", task = "Hi"' for n in range(101)],
    "lower-case letters": ['id = "a.review", send = "ceo", task = "Hi"'],
    "two steps have the id 'a'": [WORK, WORK],
    "unknown key 'afer'; did you mean 'after'?": [f'{WORK}, afer = ["b"]'],
    "step 'a': unknown step 'z'": [f'{WORK}, after = ["z"]'],
    "cycle: a -> a": [f'{WORK}, after = ["a"]'],
    "cycle: a -> r -> a": [f'{WORK}, after = ["r"]', f'{REVIEW}, reviews = ["a"]'],
    "step 'a': it needs exactly one of": [f'{WORK}, send = "ceo"'],
    "step 'b': it needs exactly one of": ['id = "b", task = "Hi"'],
    "spawn needs the key 'task'": ['id = "a", spawn = "ceo"'],
    "text that is not blank": ['id = "a", spawn = "ceo", task = " "'],
    "send does not take the key 'reviews'": [WORK, f'{SAY}, reviews = ["a"]'],
    "unknown role 'enginer'; did you mean 'engineer'?": ['id = "a", spawn = "enginer", task = "Hi"'],
    "unknown role 'chairman'": ['id = "a", send = "chairman", task = "Hi"'],
    "unknown role 'x'": ['id = "a", discuss = "T", turns = [{role = "x", title = "T", task = "T"}]'],
    "unknown team or role 'legal'": ['id = "a", discuss = "T", members = ["legal"]'],
    "either members or turns": ['id = "a", discuss = "T"'],
    "call needs the key 'role'": ['id = "a", call = "backtest"'],
    "`when` needs a trigger": ['id = "a", spawn = "ceo", task = "T", when = "triggered"'],
    "{simbol} is not among the order's params": ['id = "a", send = "ceo", task = "{simbol}"'],
    "{turn} is not among": [
        'id = "a", discuss = "T", turns = [{role = "ceo", title = "{turn}", task = "T"}]'
    ],
    "{why} is not among": [ends("direction", "no_trade", "{why}")],
    "unknown field 'directon'": [ends("directon", "no_trade")],
    "direction can never equal 'no-trade'": [ends("direction", "no-trade")],
    "needs `reviews`": [REVIEW],
    "'z' cannot be sent back": [f'{WORK}, back_when = {{field = "x", step = "z"}}'],
    "back_when goes with neither": [
        WORK,
        f'{REVIEW}, reviews = ["a"], back_when = {{field = "x", step = "a"}}',
    ],
    "no other role can have it": [WORK, 'id = "b", spawn = "ceo", task = "Hi", reviews = ["a"]'],
    "'b' cannot be sent back": [SAY, f'{APPROVE}, after = ["b"], revise = "b", packet = {{x = "b"}}'],
    "'r' cannot be sent back": [
        WORK,
        f'{REVIEW}, reviews = ["a"]',
        f'{APPROVE}, after = ["r"], revise = "r", packet = {{x = "a"}}',
    ],
    "'a' cannot be sent back": [WORK, SAY, f'{APPROVE}, after = ["b"], revise = "a", packet = {{x = "b"}}'],
    "Invalid enum value 'coffee'": ['id = "ok", approve = "coffee"'],
    "approve needs the key 'revise'": [WORK, f'{APPROVE}, after = ["a"], packet = {{x = "a"}}'],
    "approve needs the key 'packet'": [WORK, f'{APPROVE}, after = ["a"], revise = "a"'],
    "the packet names 'b'": [WORK, SAY, f'{APPROVE}, after = ["a"], revise = "a", packet = {{x = "b"}}'],
    "step 'ok': it must come after 'r'": [WORK, f'{REVIEW}, reviews = ["a"]', APPROVE_WORK],
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_in_an_order_names_the_file_and_the_cause(load, tmp_path, cause):
    with pytest.raises(BadInput) as raised:
        load(order(*MISTAKES[cause]))
    assert str(raised.value).startswith(f"{tmp_path}/orders/mine.toml: ")
    assert cause in str(raised.value)


def test_steps_may_be_written_in_any_order_and_approved_work_may_be_reviewed_later(load):
    company = load(order(f'{REVIEW}, reviews = ["a"], after = ["ok"]', SAY, APPROVE_WORK, WORK))
    assert [step.id for step in in_sequence(company.orders["mine"])] == ["b", "a", "ok", "r"]


def test_braces_in_a_value_or_around_no_parameter_stay_text():
    assert fill('{a} {b} {"json": 1} {c}', {"a": "{b}", "b": "\\1"}) == '{b} \\1 {"json": 1} {c}'


def test_an_order_that_calls_an_unknown_tool_is_named_and_left_out(load, tmp_path):
    company = load(order('id = "a", call = "shell", role = "ceo"'))
    [problem] = company.problems
    assert problem.startswith(f"{tmp_path}/orders/mine.toml: step 'a': unknown tool 'shell'")
    assert "mine" not in company.orders
