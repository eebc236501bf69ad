import json
import socket
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from kingclaw.company.loader import load_company
from kingclaw.errors import BadInput
from kingclaw.platform.secrets import REMOVED
from kingclaw.platform.settings import Settings
from proto.attachments import Attachment
from proto.work import Packet, Usage
from services.agents import tools
from services.ceo.connectors import Connectors, _filled
from services.ceo.team_context import TeamContexts
from tests.support.keys import KEY, noise
from tests.support.receiver import SECRET, Receiver

pytestmark = pytest.mark.slow

TEXT = "$(touch pwned); `id` {packet} 你好"
PACKET = Packet("T", "payment", False, {}, {}, {"copy": {"text": TEXT}}, {"copy": "report"}, (), (), Usage())


@pytest.fixture
def connect(tmp_path):
    def connect(text, **environ):
        (tmp_path / "company.toml").write_text(text)
        settings = Settings({"KINGCLAW_HOME": str(tmp_path), "HOOK_SECRET": SECRET} | environ)
        company = load_company(settings, tools)
        contexts = TeamContexts(None, company, settings, None, None)  # this packet has no files to read
        return Connectors(company.config, settings, contexts).call("f-a1", PACKET, PACKET.encode())

    return connect


def python(code, extra=""):
    return f"[connectors.payment]\ncommand = {json.dumps([sys.executable, '-Sc', code])}\n{extra}"


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [(201, "done"), (307, "unknown"), (422, "failed"), (503, "unknown"), (None, "unknown")],
)
async def test_a_webhook_is_called_once_and_only_a_refusal_counts_as_failed(connect, answer, outcome):
    async with Receiver().serving() as hook:
        hook.answers.append(answer) if answer else hook.hold()
        assert (await connect(hook.connectors("" if answer else "seconds = 1"))).outcome == outcome
    assert [sent.body for sent in hook.received] == [PACKET.encode()]


async def test_a_webhook_that_cannot_be_used_sends_nothing_and_says_why(connect):
    text = '[connectors.payment]\nwebhook = "HOOK"\nsecret_env = "HOOK_SECRET"'
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/private-token"
        assert await connect(text, HOOK=url) == ("failed", "nothing was sent: cannot connect to 127.0.0.1")
        assert "base64" in (await connect(text, HOOK=url, HOOK_SECRET="hunter2")).detail
    assert "HOOK does not hold" in (await connect(text)).detail


@pytest.mark.parametrize("in_variable", [True, False])
async def test_a_reply_that_repeats_the_key_in_the_address_is_blanked(connect, in_variable):
    key = "0f8e-4c1d-9a7b-55aa"

    async def not_found(request):
        return web.Response(status=404, text=f"Cannot POST {request.path}: no hook {key}")

    async with RawTestServer(not_found) as server:
        url = str(server.make_url(f"/hooks/{key}"))
        entry, blank = ("HOOK", "$HOOK") if in_variable else (url, "[address]")
        result = await connect(
            f'connectors.payment = {{ webhook = "{entry}", secret_env = "HOOK_SECRET" }}', HOOK=url
        )
    assert result == ("failed", f"HTTP 404 Cannot POST {blank}: no hook {blank}")


async def test_no_half_of_a_secret_is_left_where_output_is_cut(connect):
    code = "import os; print(os.environ['BANK_KEY'], '!' * 3990)"
    assert await connect(python(code, 'env = ["BANK_KEY"]'), BANK_KEY="bank-secret-1234") == (
        "done",
        f"$BANK_KEY {'!' * 3990}",
    )


async def test_a_key_is_blanked_before_a_commands_output_is_cut(connect):
    said = f"password: {noise(9)}7 {'!' * 3960} {KEY[:28]}"  # the cut would fall just after the label
    result = await connect(python(f"print({said!r})"))
    assert result.detail.endswith(f"{'!' * 3960} {REMOVED}") and noise(9) not in result.detail


async def test_a_key_is_blanked_before_a_webhooks_reply_is_cut(connect):
    async def reply(_):
        return web.Response(text=f"{KEY} {'!' * 3870} postgres://me:{noise(9)}!{noise(90)}@db")

    async with RawTestServer(reply) as server:
        text = f'connectors.payment = {{ webhook = "{server.make_url("/")}", secret_env = "HOOK_SECRET" }}'
        assert await connect(text) == ("done", f"HTTP 200 {REMOVED} {'!' * 3870} postgres://{REMOVED}@db")


async def test_an_mcp_servers_key_is_blanked_in_its_result_and_its_complaint(connect):
    def server(code):
        return f'connectors.payment.mcp = "b.pay"\nmcp.b.command = {json.dumps([sys.executable, "-c", code])}'

    serves = (
        "from mcp.server.mcpserver import MCPServer as S; s = S('b'); s.tool('pay')(lambda: {!r}); s.run()"
    )
    result = await connect(server(serves.format(f"{'!' * 3980} {KEY}")))
    assert result == ("done", f"{'!' * 3980} {REMOVED}")
    result = await connect(server(f"raise SystemExit('refused {KEY}')"))
    assert result.outcome == "failed" and result.detail.endswith(f"refused {REMOVED}")


async def test_a_command_gets_the_packet_on_stdin_and_only_its_own_secrets(connect, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-company")
    code = (
        "import os, sys; open('got', 'wb').write(sys.stdin.buffer.read());"
        "print(*map(os.getenv, ['OPENAI_API_KEY', 'HOOK_SECRET', 'KINGCLAW_APPROVAL', 'BANK_KEY']))"
    )
    result = await connect(python(code, 'env = ["BANK_KEY"]'), BANK_KEY="bank-secret")
    assert result == ("done", "None None f-a1 $BANK_KEY")
    assert (tmp_path / "got").read_bytes() == PACKET.encode()
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize(
    ("text", "outcome", "detail"),
    [
        (python("print('x' * 10**6); raise SystemExit('no funds')"), "failed", "exit code 1"),
        (python("import os; os.kill(os.getpid(), 9)"), "unknown", "signal 9"),
        (python("import signal; signal.pause()", "seconds = 0.2"), "unknown", "stopped after 0.2 s"),
        (python("", 'env = ["UNSET"]'), "failed", "nothing was sent: the variable UNSET is not set"),
        ('connectors.payment.command = ["./missing | cat"]', "failed", "nothing was sent: cannot start"),
    ],
)
async def test_how_a_command_ends(connect, text, outcome, detail):
    result = await connect(text)
    assert result.outcome == outcome and detail in result.detail and len(result.detail) < 4100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('connectors.deploy.command = ["x"]', "did you mean 'deployment'"),
        ('connectors.payment.command = "pay --now"', "Expected `array`"),
        ('connectors.payment = { command = ["x"], mcp = "a.b" }', "exactly one of"),
        ('connectors.payment.webhook = "https://example.com"', "needs secret_env"),
        ('connectors.payment = { webhook = "https://[x", secret_env = "A" }', "not a valid address"),
        ('connectors.payment = { webhook = "HOOK", secret_env = "whsec_abc" }', "environment variable"),
        ('connectors.payment.mcp = "bank.pay"', "under \\[mcp\\]"),
        (
            'connectors.payment.mcp = "b.pay"\nmcp.b = { command = ["x"], tools.pay = "free" }',
            "lists pay as free",
        ),
        ('mcp.b = { command = ["x"], tools.pay = "Free" }', "did you mean 'free'"),
        ('mcp.b = { command = ["x"], roles = ["enginer"] }', "did you mean 'engineer'"),
        ('mcp.b = { url = "https://example.com", env = ["A"] }', "does not take the key 'env'"),
        ('mcp.b = { command = ["x"], role = ["ceo"] }', "unknown key 'role'"),
    ],
)
def test_a_mistake_in_the_file_is_named(connect, text, message):
    with pytest.raises(BadInput, match=message):
        connect(text)


def test_an_mcp_tool_can_be_given_the_files_or_the_first_picture():
    files = [(Attachment("a.txt", "1" * 64), b"a"), (Attachment("b.jpg", "2" * 64, picture=True), b"b")]
    filled = _filled({"all": "{files}", "image": "{picture}"}, "f-a1", PACKET.encode(), files)
    assert (filled["all"][0], filled["image"]) == (
        {"name": "a.txt", "hash": "1" * 64, "base64": "YQ=="},
        "Yg==",
    )
    with pytest.raises(BadInput, match="picture"):
        _filled("{picture}", "f-a1", PACKET.encode(), files[:1])
