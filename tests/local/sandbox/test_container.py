"""How a container command is called. No engine runs here: `engine.py` stands in for one."""

import json
import os
import sys
from pathlib import Path

import pytest

from kingclaw.errors import Unavailable
from kingclaw.local.binaries import bubblewrap
from tests.local.sandbox.box import SECRET, killed_worker

pytestmark = pytest.mark.slow


@pytest.fixture
def calls(box):
    engine = Path(__file__).with_name("engine.py")
    command = sys.executable, "-I", "-S", engine, box.root, bubblewrap()
    box.config = {"container": [*map(str, command)], "image": "tools:1"}
    return lambda: [json.loads(line) for line in (box.root / "calls").read_text().splitlines()]


async def test_the_engine_is_told_every_restriction_and_no_secret(box, calls):
    (skill := box.root / 'a,"skill"').mkdir()
    (skill / "text").write_text("read\n")
    box.environ |= {"OPENAI_API_KEY": SECRET, "INDEX_TOKEN": "index-token"}
    box.config |= {"memory_mib": 300, "network_variables": ["INDEX_TOKEN"], "options": ["--runtime=runsc"]}
    result = await box.run("cat /skill/text -; exit 4", read_only={"/skill": skill}, stdin=b"in")
    assert (result.code, result.output) == (4, "read\nin")
    run, removal = (call["words"] for call in calls()[-2:])
    assert {*run} > {
        *("--rm", "--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
        *("--memory=300m", "--memory-swap=300m", "--pids-limit=512", "--runtime=runsc"),
        f"--name={removal[-1]}",
    }
    assert any(word.startswith(f"--user={os.geteuid() or 64_999}:") for word in run)

    assert (await box.run("echo $INDEX_TOKEN", network=True)).output == "$INDEX_TOKEN\n"
    assert "--network=none" not in calls()[-2]["words"]
    assert not any(secret in repr(calls()) for secret in (SECRET, "index-token"))


async def test_the_container_is_removed_after_a_time_out_and_when_the_worker_is_killed(box, calls):
    assert (await box.run(box.sleep, seconds=0.5)).exceeded == "time"
    await box.until_sleepers(0)

    async with killed_worker(box.config, os.geteuid(), box.sleep):
        await box.until_sleepers(1)
    await box.until_sleepers(0)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"image": "other:2"}, "No such image: other:2"),
        ({"container": ["no-such-engine"]}, "cannot start no-such-engine"),
        ({"container": ["true"]}, "ran nothing"),
        ({"options": ["--mount=type=bind,source=/tmp,target=/tmp,readonly"]}, "can see the host's files"),
    ],
)
async def test_nothing_runs_in_a_container_that_fails_its_trial(box, calls, change, fault):
    box.config |= change
    with pytest.raises(Unavailable, match=fault):
        await box.run("touch ran")
    assert not [*box.folder.iterdir()]
