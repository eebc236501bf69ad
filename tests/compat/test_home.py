"""A release's company files and tool files still load. These need no server."""

import runpy

import pytest

from kingclaw.errors import BadInput
from tests.compat import internals


@pytest.mark.parametrize("copied_defaults", [True, False], ids=["init --defaults", "init"])
def test_the_home_loads(release, tmp_path, copied_defaults):
    release.unpack("home", tmp_path)
    for path in [] if copied_defaults else [*tmp_path.rglob("*.*")]:
        if path.relative_to(tmp_path).as_posix() not in release.pin["edited"]:
            path.unlink()
    company, defaults = internals.company_of(tmp_path), release.surface["defaults"]
    assert {*company.roles} >= {"buyer", *defaults["roles"]}
    assert {*company.orders} >= {"restock", *defaults["orders"]}
    assert {*company.jobs} >= {*defaults["jobs"]}


async def test_the_tool_files_of_the_manual_import(release, tmp_path):
    files = {path.stem: runpy.run_path(path) for path in release.unpack("extending", tmp_path).rglob("*.py")}
    landed_cost = files["landed_cost"]["landed_cost"]
    assert await landed_cost(None, 10, 500) == {"total": "5850.00"}
    with pytest.raises(BadInput):
        await landed_cost(None, 0, 500)
    assert files["request_refund"]["Request"](summary="Broken.", order="A1").order == "A1"
