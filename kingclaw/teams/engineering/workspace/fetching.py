"""Fetches a flow's repository in the CEO service, so that no role needs its token or a way to its host."""

import asyncio
import re
from contextlib import suppress
from pathlib import Path

from kingclaw.errors import Unreadable
from kingclaw.sdk import BadInput, Company, EventLog, KingClawError, TeamContext, load_dossier, read_facts
from kingclaw.teams.engineering.settings import EngineeringSettings
from kingclaw.teams.engineering.workspace.events import REPOSITORIES, Fetched
from kingclaw.teams.engineering.workspace.git import GitFailed, Remote, git, remote_of, scratch_repository
from kingclaw.teams.engineering.workspace.opening import choose
from kingclaw.teams.engineering.workspace.snapshot import Unfit, require_size, store_snapshot
from kingclaw.teams.engineering.workspace.state import OPENING_TOOL, read_base
from kingclaw.teams.engineering.workspace.tree import EXECUTABLE, PLAIN, SUBMODULE, File, Tree
from proto.events import Event
from proto.flow_events import StepStarted

FETCH_SECONDS = 180
WAIT_SECONDS = 600  # other flows' fetches may come first
_PREFIX = "sha256:"


async def fetch_for_step(event: Event | None, context: TeamContext) -> None:
    known = context.company.settings_of(EngineeringSettings).repositories
    if not (known and event and event.flow and isinstance(step := event.body, StepStarted)):
        return
    task = step.assignment.task
    if step.assignment.kind == "call" and (name := await _wanted(context, event.flow, task)):
        fetched = await _fetch(context, task, name)
        await context.change(REPOSITORIES, lambda _: [fetched])


async def _wanted(context: TeamContext, flow: str, task: str) -> str | None:
    with suppress(BadInput, Unreadable):  # the task itself says what is wrong
        dossier = await load_dossier(context.log, flow)
        opens = dossier.started.plan.step(dossier.assignments[task].step).tool == OPENING_TOOL
        if opens and dossier.view.is_open and task not in dossier.outcomes:
            name, sent = choose(dossier.started, context.company)
            return None if sent or await read_base(context.log, flow) else name
    return None


async def _fetch(context: TeamContext, task: str, name: str) -> Fetched:
    repository, words = (
        context.company.settings_of(EngineeringSettings).repositories[name],
        context.company.words,
    )
    try:
        remote = remote_of(repository, context.settings)
        async with scratch_repository() as folder:
            branch = repository.branch or await _default_branch(folder, remote)
            commit = await fetch_branch(folder, remote, branch)
            snapshot = await store_snapshot(context.log, await read_tree(folder, commit))
    except Unfit as error:
        return Fetched(task, name, problem=words(f"repository.{error.why}", **error.details))
    except (GitFailed, BadInput) as error:
        cause = context.log.secrets.blank(str(error))
        return Fetched(task, name, problem=words(f"repository.{_kind_of(cause)}", name=name, cause=cause))
    return Fetched(task, name, branch, commit, _PREFIX + snapshot)


def _kind_of(cause: str) -> str:
    if re.search(r"could not read Username|Authentication failed|error: 40[13]|is not set", cause):
        return "no_access"
    return "no_branch" if "couldn't find remote ref" in cause else "not_fetched"


async def _default_branch(folder: Path, remote: Remote) -> str:
    listed = await git(folder, "ls-remote", "--symref", remote.address, "HEAD", remote=remote, seconds=60)
    if head := re.match(r"ref: refs/heads/(\S+)\tHEAD", listed.decode(errors="replace")):
        return head[1]
    raise Unfit("no_default")


async def fetch_branch(git_dir: Path, remote: Remote, branch: str) -> str:
    """Its newest commit, without the history. Returns the id."""
    options = "--quiet", "--depth=1", "--no-tags", remote.address, f"+refs/heads/{branch}:refs/base"
    await git(git_dir, "fetch", *options, remote=remote, seconds=FETCH_SECONDS)
    return (await git(git_dir, "rev-parse", "refs/base^{commit}")).decode().strip()


async def read_tree(git_dir: Path, commit: str) -> Tree:
    listed = await git(git_dir, "ls-tree", "-r", "-l", "-z", commit)
    lines = [line.split("\t", 1) for line in listed.decode(errors="surrogateescape").split("\0")[:-1]]
    entries = {path: facts.split() for facts, path in lines}
    sizes = {path: int(size) for path, (mode, _, _, size) in entries.items() if mode != SUBMODULE}
    require_size(len(entries), sum(sizes.values()))
    ids = "".join(f"{entries[path][2]}\n" for path in sizes)
    batch, at, tree = await git(git_dir, "cat-file", "--batch", stdin=ids.encode()), 0, {}
    for path, (mode, _, digest, _) in entries.items():
        content = b""
        if path in sizes:
            start = batch.index(b"\n", at) + 1
            content, at = batch[start : start + sizes[path]], start + sizes[path] + 1
        tree[path] = File(PLAIN if mode.startswith("100") and mode != EXECUTABLE else mode, content, digest)
    return tree


async def await_fetch(log: EventLog, task: str, company: Company) -> tuple[str, str, str]:
    """The branch, the commit and the snapshot's hash."""
    for _ in range(WAIT_SECONDS * 4):
        for event in await read_facts(log, Fetched, task=task):
            if isinstance(found := event.body, Fetched):
                if found.problem:
                    raise KingClawError(found.problem)
                return found.branch, found.commit, found.snapshot.removeprefix(_PREFIX)
        await asyncio.sleep(0.25)
    raise KingClawError(company.words("repository.no_answer"))
