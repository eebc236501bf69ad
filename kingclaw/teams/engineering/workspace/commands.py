"""Runs commands in the sandbox. Each gets a fresh copy: the base after its set-up, then the edits.

So nothing that a command leaves behind can bear on a later one, and what is tested is what the log holds.
"""

import asyncio
import hashlib
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from kingclaw.sdk import (
    SANDBOX_FOLDER,
    BadInput,
    SandboxResult,
    ToolContext,
    environment,
    run_program,
    run_sandboxed,
    why_no_sandbox,
)
from kingclaw.teams.engineering.workspace import disk, folders
from kingclaw.teams.engineering.workspace.commits import Commit, write_commit
from kingclaw.teams.engineering.workspace.editing import MAX_FILE_BYTES
from kingclaw.teams.engineering.workspace.git import git
from kingclaw.teams.engineering.workspace.state import Workspace
from kingclaw.teams.engineering.workspace.tree import (
    MAX_BYTES,
    SUBMODULE,
    Changes,
    File,
    Tree,
    folders_of,
    tree_id,
)

OUTPUT_BYTES = 6000
_COPY_SECONDS = 300
_HOME = "/deps"  # kept from the set-up, since Go, Cargo and Maven put dependencies in the home
_PATH = (f"{SANDBOX_FOLDER}/.venv/bin", f"{SANDBOX_FOLDER}/node_modules/.bin", f"{_HOME}/.local/bin")
_VARIABLES = {"HOME": _HOME, "CI": "1", "NO_COLOR": "1", "PIP_NO_CACHE_DIR": "1", "GIT_PAGER": "cat"}
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"}
_MOST_NEW_FILES = 500


class NotRun(BadInput):
    """There is no sandbox or no command, or the set-up failed. It says which, in his language."""


class Ran(NamedTuple):
    result: SandboxResult
    changes: Changes  # what the command did to the files, which is lost unless it is recorded
    unread: list[str]  # changed too, but they are links, or there were too many


async def run_tests(
    context: ToolContext, workspace: Workspace, *, edited: bool, output_bytes: int = OUTPUT_BYTES
) -> SandboxResult:
    """The repository's test command, on the base or with the edits. Raises NotRun."""
    if not (line := workspace.repository(context.company).test):
        raise NotRun(context.company.words("repository.no_test", name=workspace.base.repository))
    chosen = workspace if edited else Workspace(workspace.base, workspace.before, {})
    return (await run_command(context, chosen, line, output_bytes)).result


async def run_command(
    context: ToolContext, workspace: Workspace, line: str, output_bytes: int = OUTPUT_BYTES
) -> Ran:
    """Raises NotRun. The tool's call is given the time that it takes."""
    seconds = workspace.repository(context.company).test_seconds
    context.allow(seconds + _COPY_SECONDS)
    async with _folder(context, f"run-{uuid4().hex}") as copy:
        async with prepared(context, workspace) as source:
            await _copy(context, source, copy)
        await asyncio.to_thread(disk.write_files, copy / "work", workspace.changes)
        before = await asyncio.to_thread(disk.listing, copy / "work")
        result = await _shell(context, copy, line, seconds, output_bytes)
        return Ran(result, *await asyncio.to_thread(_changes, copy / "work", workspace.after, before))


@asynccontextmanager
async def prepared(context: ToolContext, workspace: Workspace) -> AsyncIterator[Path]:
    """The base after its set-up, which runs once on each machine. Raises NotRun."""
    if why := await why_no_sandbox(context.company, context.settings):
        raise NotRun(why)
    repository = workspace.repository(context.company)
    context.allow(repository.setup_seconds + _COPY_SECONDS)
    box = context.company.config.sandbox  # what one toolchain has installed does not work with another
    how = f"{repository.setup} {box.image} {box.toolchain} {sys.base_prefix}"
    key = await asyncio.to_thread(_key, workspace.before, how)
    async with _folder(context, key) as folder:
        if not (folder / folders.READY).exists():
            await asyncio.to_thread(folders.sweep, context.settings)
            await _check_out(folder, workspace.before)
            if repository.setup:
                await _set_up(context, workspace, folder)
        (folder / folders.READY).touch()
        yield folder


@asynccontextmanager
async def _folder(context: ToolContext, name: str) -> AsyncIterator[Path]:
    try:
        async with folders.holding(folders.root_of(context.settings) / name) as folder:
            yield folder
    except OSError as error:  # such as a full disk
        raise NotRun(context.company.words("repository.no_copy", cause=error.strerror)) from None


def _key(tree: Tree, how: str) -> str:
    """By the files as they are stored, which an erasure changes."""
    stored = {
        path: file if file.mode == SUBMODULE else File.of(file.mode, file.content)
        for path, file in tree.items()
    }
    return hashlib.sha256(f"{tree_id(stored)} {how}".encode()).hexdigest()[:32]


async def _check_out(folder: Path, tree: Tree) -> None:
    """With a `.git` of one commit, for `git diff` and for builds that ask git. We never read it again."""
    work, commit = folder / "work", Commit()
    for each in (work, folder / "home"):
        await asyncio.to_thread(disk.remove, each)
        each.mkdir()
    (git_dir := work / ".git").mkdir()
    await git(git_dir, "init", "--quiet", "--bare", "--template=", "--initial-branch=work")
    await git(git_dir, "read-tree", await write_commit(git_dir, commit, tree))
    await git(git_dir, "config", "core.bare", "false")
    # Dated long ago, so that make and Python's bytecode see that an edited file is newer.
    await asyncio.to_thread(disk.write_files, work, tree, commit.seconds)


async def _set_up(context: ToolContext, workspace: Workspace, folder: Path) -> None:
    repository, work = workspace.repository(context.company), folder / "work"
    before = await asyncio.to_thread(disk.listing, work)
    result = await _shell(
        context, folder, repository.setup, repository.setup_seconds, OUTPUT_BYTES, network=True
    )
    if result.code != 0:
        said = context.log.secrets.blank(result.output)[-700:].strip()
        name = workspace.base.repository
        raise NotRun(
            context.company.words("repository.setup_failed", name=name, ending=result.ending, output=said)
        )
    # It may have rewritten a lock file, say, and that is not what he would get.
    after = await asyncio.to_thread(disk.listing, work)
    touched = {p: f for p, f in workspace.before.items() if before.get(p) != after.get(p)}
    await asyncio.to_thread(disk.write_files, work, touched, Commit().seconds)


async def _shell(
    context: ToolContext, folder: Path, line: str, seconds: float, output_bytes: int, *, network: bool = False
) -> SandboxResult:
    return await run_sandboxed(
        ["sh", "-c", line],
        folder / "work",
        context.company,
        context.settings,
        seconds=seconds,
        network=network,
        writable={_HOME: folder / "home"},
        variables=_VARIABLES,
        path=_PATH,
        output_bytes=output_bytes,
    )


async def _copy(context: ToolContext, source: Path, target: Path) -> None:
    command, env = ["cp", "-a", "work", "home", str(target)], environment((), context.settings)
    code, said = await run_program(command, b"", env, source, _COPY_SECONDS)
    if code != 0:
        raise NotRun(context.company.words("repository.no_copy", cause=said[-300:] or f"{_COPY_SECONDS} s"))


def _changes(work: Path, tree: Tree, before: disk.Listing) -> tuple[Changes, list[str]]:
    """To the repository's files, and the new ones that are neither caches nor among the dependencies."""
    after = disk.listing(work)
    ours = {folder for path in tree for folder in folders_of(path)}
    installed = {folder for path in before for folder in folders_of(path)} - ours
    new = [
        path
        for path in sorted(after.keys() - before.keys())
        if _CACHES.isdisjoint(path.split("/")) and installed.isdisjoint(folders_of(path))
    ]
    changes: dict[str, File | None] = {path: None for path in tree if path in before and path not in after}
    touched, room = [path for path in tree if path in after and after[path] != before.get(path)], MAX_BYTES
    unread = new[_MOST_NEW_FILES:]
    for path in [*touched, *new[:_MOST_NEW_FILES]]:
        old = tree.get(path)
        file = disk.read_file(work, path, after, max(MAX_FILE_BYTES, len(old.content) if old else 0))
        if file is None or room <= 0:
            unread.append(path)
        elif old is None or (file.mode, file.content) != (old.mode, old.content):
            changes[path], room = file, room - len(file.content)
    return changes, unread
