import sys
from pathlib import Path

import pytest

from tests.support.model import call, pay
from tests.support.packages import files_shown, uv, write
from tests.support.shell import QUANT

ROOT = Path(__file__).parents[2]


def install(folder, package):
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", "--constraint", ROOT / "requirements.txt", package)
    return [folder / "env/bin/kingclaw"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return install(folder, *folder.glob("*.whl"))


@pytest.fixture(scope="module")
def git(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    return install(tmp_path_factory.mktemp("git"), f"git+{ROOT.as_uri()}")


@pytest.mark.timeout(400)
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_install_outside_the_checkout_runs_the_flow(
    kingclaw, rehearsal, own_servers, source, request
):
    kingclaw.program = request.getfixturevalue(source)
    flow = await kingclaw.json(*QUANT)
    await kingclaw.json("approvals", "approve", flow["approvals"][0]["id"])
    assert (await kingclaw.json("tasks", "flow", "show", flow["id"]))["status"] == "completed"


@pytest.mark.timeout(400)
async def test_each_step_of_extending_works_in_order_from_a_wheel(kingclaw, model, wheel):
    kingclaw.program = wheel
    for name, text in files_shown("developer/extending.md").items():
        write(Path(kingclaw.environ["KINGCLAW_HOME"]), {name: text})
        if not name.startswith("personas/"):  # half of the second step
            assert (await kingclaw.json("status"))["problems"] == []
    costs = [call("landed_cost", kilos=kilos, price=500) for kilos in (0, 10)]
    model.script("buyer", *costs, lambda request: pay(amount=request.results[-1]["total"]))

    flow = await kingclaw.json("run", "restock", "--param", "item=tea")
    assert flow["packet"]["sections"]["request"]["amount"] == "5850.00"
    assert (await kingclaw.json("approvals", "approve", flow["approvals"][0]["id"]))["status"] == "approved"
