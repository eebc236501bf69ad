"""The programs that the tests in a browser need: Chromium, and axe-core from its makers' npm package."""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

AXE = "axe-core@4.14.1"
AXE_SHA512 = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
FLAGS = [
    "--headless",
    "--remote-debugging-port=0",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def running_chromium(folder):
    """Yields the address of its DevTools, on a free loopback port."""
    names = [os.environ.get("KINGCLAW_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, (shutil.which(name) for name in names if name)), None)
    assert program, "no Chromium: `apt-get install chromium fonts-noto-cjk`, or set KINGCLAW_TEST_CHROMIUM"
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    said = folder / "chromium.log"
    with said.open("wb") as output:
        command = [program, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}", "about:blank"]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        while not (found := re.search(r"DevTools listening on (ws://\S+)\n", said.read_text())):
            assert process.poll() is None, said.read_text()
            time.sleep(0.05)
        yield found[1]
    finally:
        process.terminate()
        process.wait()


@cache
def axe_source():
    kept = Path(__file__).parents[2] / ".venv" / "tools" / f"{AXE}.js"
    if not kept.exists():
        assert shutil.which("npm"), f"the accessibility check needs npm, to fetch {AXE}"
        kept.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=kept.parent) as folder:
            subprocess.run(["npm", "pack", "--silent", "--prefer-offline", AXE], cwd=folder, check=True)
            [packed] = Path(folder).glob("*.tgz")
            assert base64.b64encode(hashlib.sha512(packed.read_bytes()).digest()).decode() == AXE_SHA512
            with tarfile.open(packed) as archive:
                (script := Path(folder, "axe.js")).write_bytes(
                    archive.extractfile("package/axe.min.js").read()
                )
            script.replace(kept)
    return kept.read_text()
