"""A flow's working copy, as the log has it. Any replica reads the same."""

from dataclasses import dataclass
from functools import cached_property

from kingclaw.sdk import BadInput, Company, EventLog, ToolContext, load_dossier
from kingclaw.teams.engineering.settings import EngineeringSettings, Repository
from kingclaw.teams.engineering.workspace.events import Base, Edited
from kingclaw.teams.engineering.workspace.snapshot import load_snapshot
from kingclaw.teams.engineering.workspace.tree import Changes, File, Tree, changed
from proto.flow_events import FlowStarted

OPENING_TOOL = "open_repository"


@dataclass(frozen=True)
class Workspace:
    base: Base
    before: Tree
    changes: Changes  # by path, in order. A file that is as it was is not among them

    @cached_property
    def after(self) -> Tree:
        return changed(self.before, self.changes)

    def repository(self, company: Company) -> Repository:
        """As company.toml has it now, so that he can put a command right while the flow waits."""
        return company.settings_of(EngineeringSettings).repositories.get(self.base.repository, Repository())


def has_repository(flow: FlowStarted) -> bool:
    return any(step.tool == OPENING_TOOL for step in flow.plan.steps)


async def read_base(log: EventLog, flow: str) -> Base | None:
    return next((e.body for e in await log.flow(flow, [Base.TYPE]) if isinstance(e.body, Base)), None)


async def load_workspace(log: EventLog, flow: str, *, before: int | None = None) -> Workspace:
    """With every edit so far, or those `before` a position in the log."""
    if (base := await read_base(log, flow)) is None:
        raise BadInput("this flow's repository has not been opened")
    latest = {
        edit.path: edit
        for event in await log.flow(flow, [Edited.TYPE])
        if isinstance(event.body, Edited) and (before is None or event.position < before)
        for edit in event.body.edits
    }
    tree = await load_snapshot(log, base.snapshot)
    written = [edit for edit in latest.values() if edit.blob]
    contents = await log.blobs([edit.blob for edit in written])
    files = {edit.path: File.of(edit.mode, content) for edit, content in zip(written, contents, strict=True)}
    return Workspace(base, tree, {p: files.get(p) for p in sorted(latest) if files.get(p) != tree.get(p)})


def may_edit(context: ToolContext) -> bool:
    """Not a review, nor the answer to a colleague's question."""
    return context.assignment.kind == "spawn" and not context.assignment.asked_by


async def workspace_of(context: ToolContext) -> Workspace:
    """What this task sees. One that cannot edit sees the files as they were when it was assigned."""
    log, flow = context.log, context.flow.flow
    if may_edit(context):
        return await load_workspace(log, flow)
    assigned = (await load_dossier(log, flow)).assigned_by[context.assignment.task]
    return await load_workspace(log, flow, before=assigned.position)
