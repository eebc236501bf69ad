"""`./run` with the real uv, in a checkout that holds a tiny package. Nothing is downloaded."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.packages import write

ROOT = Path(__file__).parents[2]
CHECKOUT = {
    "pyproject.toml": """
        [build-system]
        requires = ["uv_build"]
        build-backend = "uv_build"
        [project]
        name = "kingclaw"
        version = "1"
        scripts.kingclaw = "kingclaw:main"
        [tool.uv.build-backend]
        module-name = ["kingclaw", "typer"]
    """,
    "requirements.txt": "",
    "requirements-dev.txt": "uv==1\npy-rattler==1\n",
    "src/kingclaw/__init__.py": "def main(): print('it runs')",
    "src/typer/__init__.py": "",
}
pytestmark = pytest.mark.slow


class Checkout:
    def __init__(self, folder):
        self.root, self.bin = folder / "my 100% checkout", folder / "bin"
        self.venv = self.root / ".venv"
        write(self.root, CHECKOUT)
        shutil.copy(ROOT / "run", self.root)
        self.bin.mkdir()
        for name in ("bash", "cat", "cksum", "dirname", "flock", "grep", "mkdir", "mktemp", "mv", "rm"):
            if found := shutil.which(name):
                (self.bin / name).symlink_to(found)
        (self.bin / "uv").symlink_to(find_uv_bin())

    def python(self, path, version=None):
        """This Python, or one that claims to be of another version."""
        path.parent.mkdir(parents=True, exist_ok=True)
        real = Path(sys.executable).resolve()
        if version is None:
            path.symlink_to(real)
            return
        claim = f"import sys; sys.version_info = {version}"
        path.write_text(f'#!/bin/sh\ntest "$1" = -I && exec "{real}" -c "{claim}\n$3"\nexit 1')
        path.chmod(0o755)

    def __call__(self):
        environ = {"PATH": str(self.bin), "HOME": str(self.bin.parent), "UV_OFFLINE": "1"}
        return subprocess.run([self.root / "run", "status"], env=environ, capture_output=True, text=True)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize("version", [(3, 10), (3, 15)])
def test_a_python_without_wheels_is_passed_over(checkout, version):
    checkout.python(checkout.bin / "python3", version)
    ran = checkout()
    assert ran.returncode == 1 and "error: no Python from 3.11 to 3.14" in ran.stderr.splitlines()[-1]
    checkout.python(checkout.venv / "bin/python", version)  # as a failed install once left it
    checkout.python(checkout.bin / "python3.12")
    assert checkout().stdout == "it runs\n"
    assert checkout().stderr == ""


@pytest.mark.parametrize("lost", ["bin/python", "bin/kingclaw", "lib"])
def test_a_broken_venv_is_made_again(checkout, lost):
    checkout.python(checkout.bin / "python3")
    assert checkout().stdout == "it runs\n"
    (checkout.venv / lost).rename(checkout.venv / "lost")
    assert (checkout().stdout, (checkout.venv / "lost").exists()) == ("it runs\n", False)


def test_each_failure_is_one_line(checkout):
    checkout.python(checkout.bin / "python3")
    (checkout.root / "requirements.txt").write_text("duckdb==2.0.1\n")
    _, error = checkout().stderr.splitlines()
    assert error.startswith("error: could not install the packages") and error.endswith("install.log")
    (checkout.bin / "uv").unlink()
    (checkout.bin / "python3").unlink()
    _, error = checkout().stderr.splitlines()
    assert "install uv" in error
