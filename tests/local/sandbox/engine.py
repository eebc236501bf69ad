"""Stands in for `docker`: `engine.py FOLDER BWRAP run|rm ...`. It notes each call in FOLDER.

As with a daemon, its "container" outlives it, and ends only by `rm`.
"""

import csv
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

state, bwrap, verb, *words = sys.argv[1:]
with Path(state, "calls").open("a") as calls:
    print(json.dumps({"words": [verb, *words], "env": dict(os.environ)}), file=calls)
if verb == "rm":
    with suppress(OSError):
        os.killpg(int(Path(state, words[-1]).read_text()), signal.SIGKILL)
    sys.exit()

count = next(n for n, word in enumerate(words) if not word.startswith("--"))
given, (image, *arguments) = [word[2:].partition("=")[::2] for word in words[:count]], words[count:]
options = dict(given)
if image != "tools:1":
    print(f"docker: Error response from daemon: No such image: {image}", file=sys.stderr)
    sys.exit(125)
command = [bwrap, "--unshare-pid", "--proc", "/proc", "--dev", "/dev", "--chdir", options["workdir"]]
command += ["--unshare-net"] * (options.get("network") == "none")
for folder in ("/usr", "/bin", "/lib", "/lib64"):
    command += ["--ro-bind-try", folder, folder]
for fields in csv.reader(value for name, value in given if name == "mount"):
    mount = dict(field.partition("=")[::2] for field in fields)
    command += ["--ro-bind" if "readonly" in mount else "--bind", mount["source"], mount["target"]]
variables = dict(line.split("=", 1) for line in Path(options["env-file"]).read_text().splitlines())


def register():
    Path(state, options["name"]).write_text(str(os.getpid()))


command += [options["entrypoint"], *arguments]
env = {"PATH": "/usr/bin:/bin", **variables}
code = subprocess.call(command, env=env, start_new_session=True, preexec_fn=register)
Path(state, options["name"]).unlink()
sys.exit(code)
