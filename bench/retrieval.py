"""How often memory search finds the right note: `python -m bench.retrieval SET [SET ...]`.

A set is a folder with docs.jsonl (`id`, `text`, perhaps `date` and `group`) and queries.jsonl (`query`,
`relevant` ids, perhaps `group`). All goes through `kingclaw memory load` and `memory search -`, with the
default settings. Each group becomes the notes of one role, which no other group's role may read.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from time import perf_counter
from typing import Any

from kingclaw.company.loader import load_company
from kingclaw.company.schema import SECRETARY, Embedding
from kingclaw.local.stack import embedded
from kingclaw.platform.settings import Settings
from services.agents import tools

Rows = list[dict[str, Any]]
MODES = {"keywords": "none", "hybrid": Embedding().model}


def by_group(path: Path) -> dict[str | None, Rows]:
    groups = defaultdict(list)
    for line in path.read_bytes().splitlines():
        row = json.loads(line)
        groups[row.get("group")].append(row)
    return groups


def memory(home: Path, model: str, *arguments: str, stdin: str = "") -> Any:
    environ = {name: value for name, value in os.environ.items() if not name.endswith("_URL")}
    ran = subprocess.run(
        [sys.executable, "-m", "kingclaw", "memory", *arguments, "--json"],
        env=environ | {"KINGCLAW_HOME": str(home), "KINGCLAW_EMBEDDING_MODEL": model},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )
    # A fall back to keywords would pass for a hybrid figure.
    if ran.returncode or (model != "none" and "keyword" in ran.stderr):
        sys.exit(ran.stderr)
    return json.loads(ran.stdout)


def measure(folder: Path, home: Path, mode: str) -> None:
    notes, asked = by_group(folder / "docs.jsonl"), by_group(folder / "queries.jsonl")
    company = load_company(Settings({"KINGCLAW_HOME": str(home)}), tools)
    roles = [role for role in company.roles if role != SECRETARY]
    if len(asked) > len(roles):
        sys.exit(f"{folder} has more than {len(roles)} groups")
    began, first, five = perf_counter(), [], []
    for role, (group, queries) in zip(roles, asked.items(), strict=False):
        file = home / "notes.jsonl"
        file.write_text("\n".join(map(json.dumps, notes[group])))
        memory(home, MODES[mode], "load", "--agent", role, str(file))
        lines = "\n".join(" ".join(query["query"].split()) for query in queries)
        found = memory(home, MODES[mode], "search", "--agent", role, "--limit", "5", "-", stdin=lines)
        for query, hits in zip(queries, found, strict=True):
            right = [hit["id"] in query["relevant"] for hit in hits]
            first.append(any(right[:1]))
            five.append(any(right))
    print(
        f"{folder.name}, {mode}: hit@1 {sum(first) / len(first):.4f}, hit@5 {sum(five) / len(five):.4f} "
        f"({len(five):,} queries, {sum(map(len, notes.values())):,} notes, {perf_counter() - began:.0f} s)",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--mode", choices=MODES, help="default: both")
    options = parser.parse_args()
    for folder in options.sets:
        with tempfile.TemporaryDirectory() as home, embedded(Path(home)):
            for mode in [options.mode] if options.mode else MODES:
                measure(folder, Path(home), mode)


if __name__ == "__main__":
    main()
