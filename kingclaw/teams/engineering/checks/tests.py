"""Runs the `test_*` functions of Python files in the sandbox, which has no files, network or packages."""

import ast
import time
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from pydantic_monty import Monty, MontyError

from kingclaw.sdk import clip
from kingclaw.teams.engineering.checks import Check

TEST_SECONDS = 5.0
TOTAL_SECONDS = 30.0
MEMORY_BYTES = 256 * 2**20

# The sandbox imports no files, so each import of a delivered file becomes a call of `__load__`.
_LOADER = """
class Module:
    pass

modules = {}

def load(name):
    if name not in modules:
        module = modules[name] = Module()
        names = {"__name__": name, "__load__": load}
        exec(sources[name], names)
        for key in names:
            if not key.startswith("__"):
                setattr(module, key, names[key])
    return modules[name]
"""
# What the sandbox lacks, as opposed to what the code gets wrong.
_BEYOND_IT = (ModuleNotFoundError, NotImplementedError, PermissionError)


def run_tests(files: Mapping[str, str]) -> Iterator[Check]:
    """`files` are Python files that parse. Each test starts from nothing."""
    names = {
        path: ".".join(PurePosixPath(path).with_suffix("").parts).removesuffix(".__init__") for path in files
    }
    trees = {path: ast.parse(source) for path, source in files.items()}
    tests = [
        (path, node)
        for path, tree in trees.items()
        if (stem := PurePosixPath(path).stem).startswith("test_") or stem.endswith("_test")
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and node.name.lower().startswith("test")
    ]
    if not tests:
        return
    known = [*names.values()]
    sources = {names[path]: ast.unparse(_Imports(path, known).visit(tree)) for path, tree in trees.items()}
    deadline = time.monotonic() + TOTAL_SECONDS
    with Monty(max_processes=1, request_timeout=2 * TEST_SECONDS) as pool:
        for path, test in tests:
            name = f"{path}::{test.name}"
            if not isinstance(test, ast.FunctionDef) or test.args.args or test.decorator_list:
                yield Check("test", name, "not_run", "only plain functions with no arguments are run")
            elif time.monotonic() > deadline:
                yield Check("test", name, "not_run", f"the tests had used up their {TOTAL_SECONDS:g} s")
            else:
                yield _run(pool, name, f"load({names[path]!r}).{test.name}()\nNone", sources)


def _run(pool: Monty, name: str, call: str, sources: dict[str, str]) -> Check:
    try:
        with pool.checkout(
            limits={"max_feed_duration_secs": TEST_SECONDS, "max_memory": MEMORY_BYTES},
            os_policy={"sleep": "zero", "random_start": {"seed": 0}},
        ) as session:
            session.feed_run(_LOADER + call, inputs={"sources": sources}, print_callback=lambda *_: None)
    except MontyError as error:
        lacking = isinstance(error.exception(), _BEYOND_IT) or "not supported in this" in str(error)
        return Check("test", name, "not_run" if lacking else "failed", clip(str(error), 300))
    return Check("test", name, "passed")


class _Imports(ast.NodeTransformer):
    def __init__(self, path: str, known: list[str]) -> None:
        self._folder = PurePosixPath(path).parts[:-1]
        self._known = known

    def _find(self, name: str) -> str | None:
        """From the top, from beside this file, or from `src`."""
        places = [name, ".".join([*self._folder, name]), f"src.{name}"]
        return next((place for place in places if place in self._known), None)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        lines = []
        for alias in node.names:
            found, target = self._find(alias.name), alias.asname or alias.name
            ours = found and "." not in target
            lines.append(f"{target} = __load__({found!r})" if ours else ast.unparse(ast.Import([alias])))
        return ast.parse("\n".join(lines)).body

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        above = self._folder[: len(self._folder) + 1 - node.level] if node.level else ()
        module, lines = ".".join([*above, *filter(None, [node.module])]), []
        for alias in node.names:
            target = alias.asname or alias.name
            if inner := self._find(f"{module}.{alias.name}".lstrip(".")):
                lines.append(f"{target} = __load__({inner!r})")
            elif (found := self._find(module)) and alias.name != "*":
                lines.append(f"{target} = __load__({found!r}).{alias.name}")
            else:
                lines.append(ast.unparse(ast.ImportFrom(node.module, [alias], node.level)))
        return ast.parse("\n".join(lines)).body
