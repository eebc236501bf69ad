import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.shell import QUANT

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


@pytest.mark.timeout(400)
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_install_outside_the_checkout_runs_the_flow(kingclaw, rehearsal, own_servers, source):
    folder = kingclaw.folder
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", folder, ROOT)
        [package] = folder.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "--constraint", ROOT / "requirements.txt", package)

    kingclaw.program = [folder / "env/bin/kingclaw"]
    flow = await kingclaw.json(*QUANT)
    await kingclaw.json("approvals", "approve", flow["approvals"][0]["id"])
    assert (await kingclaw.json("tasks", "flow", "show", flow["id"]))["status"] == "completed"
