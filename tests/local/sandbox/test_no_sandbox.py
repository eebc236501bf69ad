"""Without a working sandbox nothing runs, and he is told why and what to do."""

import os
import sys

import msgspec
import pytest

from kingclaw.cli.doctor_health import sandbox_finding
from kingclaw.company.sandbox import SandboxConfig
from kingclaw.errors import Unavailable
from kingclaw.local.sandbox import bubblewrap
from kingclaw.platform.settings import Settings

pytestmark = pytest.mark.slow


async def refusal(box):
    with pytest.raises(Unavailable) as refused:
        await box.run("touch ran")
    assert not [*box.folder.iterdir()]
    assert await sandbox_finding(box.company, Settings(box.environ)) == (
        "commands",
        str(refused.value),
        "warning",
    )
    return str(refused.value)


async def test_doctor_tries_a_command(box):
    _, detail, status = await sandbox_finding(box.company, Settings(box.environ))
    assert (detail.partition(";")[0], status) == ("a trial command ran in bubblewrap", "ok")


async def test_it_can_be_turned_off(box):
    box.config["enabled"] = False
    assert "enabled = false" in await refusal(box)


async def test_a_mac_needs_a_container(box, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "Docker" in await refusal(box)


@pytest.mark.parametrize(
    ("environ", "advice"), [({}, "user namespaces"), ({"KUBERNETES_SERVICE_HOST": "a"}, "pod")]
)
async def test_a_kernel_that_refuses_namespaces_is_named(box, monkeypatch, environ, advice):
    """The real bubblewrap, started where no further user namespace may be made."""
    real, launch = bubblewrap.bubblewrap(), bubblewrap.launch

    def confined(*arguments):
        made = launch(*arguments)
        outer = [str(real), "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
        inner = made.start.index("--args") - 1
        return made._replace(start=[*made.start[:inner], *outer, *made.start[inner:]])

    monkeypatch.setattr(bubblewrap, "launch", confined)
    box.environ |= environ
    reason = await refusal(box)
    assert advice in reason.partition("bwrap:")[0]


@pytest.mark.parametrize("path", ["/usr/..", "/proc/self", "/no/such/folder", "HOME"])
async def test_a_toolchain_that_cannot_be_shown_is_named(box, path):
    box.config["toolchain"] = [path := path.replace("HOME", str(box.home))]
    assert os.path.normpath(path) in (await refusal(box)).partition("sandbox.toolchain: ")[2]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"container": ["docker"]}, "go together"),
        ({"container": ["docker"], "image": "--privileged"}, "image"),
        ({"container": ["docker"], "image": "a", "toolchain": ["/opt"]}, "is its image"),
        ({"network_variables": ["OPENAI_API_KEY"]}, "company's own"),
        ({"toolchain": ["opt"]}, "toolchain"),
    ],
)
def test_a_wrong_table_is_refused(table, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert(table, SandboxConfig)
