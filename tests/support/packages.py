"""Teams in packages of their own, outside the checkout."""

import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def files_shown(page):
    """The code blocks of a page that begin with their file's name, in order."""
    blocks = re.findall(r"```(?:toml|markdown|python)\n(.*?)```", (DOCS / page).read_text(), re.S)
    return {text.split()[1]: text for text in blocks}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def lay_out(site, files, entry="support = support_team:team"):
    """What an install would leave in `site`, for tests that need many broken variants."""
    metadata = {
        "support_team-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: support-team\nVersion: 1.0\n",
        "support_team-1.0.dist-info/entry_points.txt": f"[kingclaw.teams]\n{entry}\n",
    }
    write(site, files | metadata)
