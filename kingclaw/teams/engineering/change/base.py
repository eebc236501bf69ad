"""Whether the branch that a change began from has moved. Only the CEO service can look."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kingclaw.errors import Unreadable
from kingclaw.sdk import BadInput, TeamContext, load_dossier
from kingclaw.teams.engineering.change.records import BaseNow
from kingclaw.teams.engineering.settings import EngineeringSettings
from kingclaw.teams.engineering.workspace.events import REPOSITORIES
from kingclaw.teams.engineering.workspace.fetching import fetch_branch
from kingclaw.teams.engineering.workspace.git import GitFailed, Remote, git, remote_of, scratch_repository
from kingclaw.teams.engineering.workspace.state import Workspace, load_workspace
from proto.events import Body, Event
from proto.flow_events import StepStarted

CHECKING_TOOL = "check_base"


class BaseSeen(Body, frozen=True):
    """The CEO service's answer to the task that checks the base."""

    TYPE = "team.repositories.base_seen"
    task: str
    base: BaseNow


async def look_for_step(event: Event | None, context: TeamContext) -> None:
    known = context.company.settings_of(EngineeringSettings).repositories
    if not (known and event and event.flow and isinstance(step := event.body, StepStarted)):
        return
    if step.assignment.kind != "call":
        return
    with suppress(BadInput, Unreadable):  # the task itself says what is wrong
        dossier, task = await load_dossier(context.log, event.flow), step.assignment.task
        is_ours = dossier.started.plan.step(step.assignment.step).tool == CHECKING_TOOL
        if is_ours and dossier.view.is_open and task not in dossier.outcomes:
            workspace = await load_workspace(context.log, event.flow)
            if not workspace.base.zip:
                seen = BaseSeen(task, await _look(context, workspace))
                await context.change(REPOSITORIES, lambda _: [seen])


async def tip_of(git_dir: Path, remote: Remote, branch: str) -> str:
    """Empty if there is no such branch."""
    ref = f"refs/heads/{branch}"
    listed = await git(git_dir, "ls-remote", remote.address, ref, remote=remote, seconds=60)
    rows = (line.split("\t") for line in listed.decode(errors="replace").splitlines())
    return next((commit for commit, name in rows if name == ref), "")


async def _look(context: TeamContext, workspace: Workspace) -> BaseNow:
    base, repository = workspace.base, workspace.repository(context.company)
    try:
        if not repository.source:
            raise BadInput(context.company.words("change.no_source", name=base.repository))
        remote = remote_of(repository, context.settings)
        async with scratch_repository() as folder:
            if await tip_of(folder, remote, base.branch) == base.commit:
                return BaseNow(base.branch)
            tip = await fetch_branch(folder, remote, base.branch)
            listed = await git(folder, "ls-tree", "-r", "-z", tip)
    except (GitFailed, BadInput) as error:
        return BaseNow(base.branch, unknown=context.log.secrets.blank(str(error)))
    return BaseNow(base.branch, tip, tuple(_also_changed(workspace, listed)))


def _also_changed(workspace: Workspace, listed: bytes) -> Iterable[str]:
    rows = (line.split("\t", 1) for line in listed.decode(errors="surrogateescape").split("\0")[:-1])
    now = {path: facts.split()[2] for facts, path in rows}
    was = {path: file.id for path, file in workspace.before.items()}
    return (path for path in workspace.changes if now.get(path) != was.get(path))
