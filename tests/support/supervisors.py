"""Stand-ins for systemctl, loginctl and launchctl, and a home of the test's own."""

import os
import re
import shlex

from kingclaw.local.binaries import cache_folder

# Like the real one, it refuses to load an agent twice, or to unload one that is not loaded.
_LAUNCHCTL = """
state() { echo "$here/loaded-$(echo "$1" | tr / -)"; }
case "$1 $2" in
print*/*/*) test -e "$(state "$2")" || exit 113 ;;
bootout*) rm "$(state "$2")" || exit 3 ;;
bootstrap*) loaded=$(state "$2/$(basename "$3" .plist)")
    test -e "$3" && test ! -e "$loaded" && : >"$loaded" || exit 5 ;;
esac
"""


class StandIns:
    def __init__(self, folder):
        self.home, self.bin = folder / "user", folder / "bin"
        self.home.mkdir(parents=True)
        self.bin.mkdir()
        self.units = self.home / ".config/systemd/user"
        (self.bin / "calls").touch()
        self.program("systemctl")
        self.program("loginctl")
        self.program("launchctl", _LAUNCHCTL)

    @property
    def environ(self):
        return {
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": "",
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "KINGCLAW_CACHE": str(cache_folder()),
        }

    def program(self, name, script=""):
        lines = ["#!/bin/sh", 'here=$(dirname "$0")', f'echo "{name} $*" >>"$here/calls"', 'env >"$here/env"']
        (self.bin / name).write_text("\n".join([*lines, script, ""]))
        (self.bin / name).chmod(0o755)

    @property
    def calls(self):
        return (self.bin / "calls").read_text().splitlines()

    def unit(self, name):
        """Its command and its variables, as systemd reads them."""
        text = (self.units / f"{name}.service").read_text()
        assert "%" not in text.replace("%%", "")
        text = text.replace("%%", "%")
        [command] = re.findall(r"^ExecStart=(.*)", text, re.M)
        assert "$" not in command.replace("$$", "")
        assignments = [shlex.split(line) for line in re.findall(r"^Environment=(.*)", text, re.M)]
        return shlex.split(command.replace("$$", "$")), dict(each.split("=", 1) for [each] in assignments)
