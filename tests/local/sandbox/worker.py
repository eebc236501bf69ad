"""A process that runs lines in the sandbox and prints how each ended: `worker.py CONFIG UID LINE...`."""

import asyncio
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from kingclaw.local.binaries import bubblewrap
from tests.local.sandbox.box import Box


async def main(config, user, *lines):
    with TemporaryDirectory() as root:
        await Box(Path(root)).why_not()  # loads all that is needed, which another user may not reach
    if int(user) != os.geteuid():
        bubblewrap()
        os.setgroups([])
        os.setgid(int(user))
        os.setuid(int(user))
    with TemporaryDirectory() as root:
        box = Box(Path(root))
        box.config = json.loads(config)
        for line in lines:
            print(
                json.dumps((await box.run(line.replace("HOME_FOLDER", str(box.home))))._asdict()), flush=True
            )


asyncio.run(main(*sys.argv[1:]))
