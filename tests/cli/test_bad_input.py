from pathlib import Path

import pytest

from tests.support.shell import QUANT


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("spawn reviewr x", "did you mean 'reviewer'"),
        ("run qaunt --symbol A --data prices.csv", "did you mean 'quant'"),
        ("run quant --data prices.csv", "--symbol SYMBOL"),
        ("run quant --symbol BTC", "coin or a US ticker"),
        ("run quant --symbol A --data missing.csv", "cannot read missing.csv"),
        ("run quant --symbol A --data notes.txt", "notes.txt: "),
        ("run quant --symbol A --data prices.csv --as-of 01/02/2024", "not a date"),
        ("run quant --symbol A --data prices.csv --as-of 1990-01-01", "no prices on or before"),
        ("run quant --symbol A;rm --data prices.csv", "not a symbol"),
        ("run quant --symbol 2330 --data prices.csv", "2330.TW or 2330.TWO"),
        ("run quant --sample --as-of 2999-01-01", "in the future"),
        ("run quant --sample --data prices.csv", "leave out --data"),
        ("run quant --sample --param oops", "NAME=VALUE"),
        ("run content", 'give it with --param request="..."'),
        ("discuss sales x", "unknown team or role 'sales'"),
        ("send secretary x --flow nope", "no flow has the id 'nope'"),
        ("approvals approve nope", "no approval has the id 'nope'"),
        ("tasks show nope-1", "no task has the id 'nope-1'"),
        ("tasks flow resume nope", "no flow has the id 'nope'"),
        ("tasks flow list --status done", "unknown status 'done'"),
        ("events --flow nope --json", "no flow has the id 'nope'"),
        ("serve reviewer", "agent:reviewer"),
        ("backtest notes.txt --data prices.csv", "line 1"),
        ("backtest notes.txt --data prices.csv --chart prices.csv", "must end in .png"),
        ("backtest notes.txt --data prices.csv --symbol BTC", "BTC-USD"),
        ("backtest notes.txt --data prices.csv --fee 1.425", "0.001425"),
    ],
)
async def test_a_wrong_argument_gets_one_message_and_starts_nothing(kingclaw, idle_office, command, cause):
    (kingclaw.folder / "notes.txt").write_text("these are not prices\n")
    ran = await kingclaw(*command.split())
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (1, "", 1)
    assert cause in ran.err
    assert await idle_office.events() == []


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("KINGCLAW_MODEL", "", "set KINGCLAW_MODEL"),
        ("OPENAI_BASE_URL", "localhost:1", "must look like"),
        ("KINGCLAW_LOG_LEVEL", "loud", "KINGCLAW_LOG_LEVEL"),
        ("KINGCLAW_LANGUAGE", "fr", "KINGCLAW_LANGUAGE"),
        ("KINGCLAW_HOME", "prices.csv", "not a folder"),
        ("KINGCLAW_DATABASE_URL", "secret", "must look like"),
        ("KINGCLAW_NATS_URL", "http://user:secret@", "must look like"),
    ],
)
async def test_a_wrong_setting_is_named(kingclaw, idle_office, name, value, cause):
    kingclaw.environ = kingclaw.environ | {name: value}
    ran = await kingclaw(*QUANT)
    assert ran.code == 1 and cause in ran.err and "secret" not in ran.err
    assert await idle_office.events() == []


async def test_a_wrong_order_file_stops_up_before_any_server_starts(kingclaw, own_servers):
    home = Path(kingclaw.environ["KINGCLAW_HOME"])
    (home / "orders").mkdir(parents=True)
    (home / "orders/mine.toml").write_text('title = "x"\n[[steps]]\nid = "a"\nspwan = "ceo"\ntask = "x"')
    ran = await kingclaw("up")
    assert ran.code == 1 and "mine.toml: unknown key 'spwan'; did you mean 'spawn'?" in ran.err
    assert not (home / "data").exists()
