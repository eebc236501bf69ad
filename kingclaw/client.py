"""`kingclaw.Client`: run a company from a program."""

import os
import re
import warnings
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args, overload
from uuid import uuid4

import msgspec

from kingclaw.errors import BadInput, KingClawError, NotFound, Unavailable, Unreadable, no_such, unknown
from kingclaw.lib.files import read_file
from kingclaw.local.servers import open_servers
from kingclaw.platform.link import Link
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.platform.loop import until_woken
from kingclaw.platform.settings import Settings, with_saved
from kingclaw.platform.text import scrub
from kingclaw.views.actions import in_trouble
from kingclaw.views.budgets import with_spend
from kingclaw.views.flows import list_flows, read_flow
from kingclaw.views.transcript import read_transcript
from proto import budgets, requests, subjects
from proto.actions import UNDER_WAY
from proto.events import Event
from proto.flow_events import ActionEnded
from proto.ids import flow_of
from proto.plan import CHAIRMAN, FileRef
from proto.views import Approval, Flow, FlowStatus, Task, Transcript

T = TypeVar("T")
Params = Mapping[str, str] | None
Files = Mapping[str, str | os.PathLike[str] | FileRef] | None
Fields = Mapping[str, object] | msgspec.Struct
Attachments = Sequence[str | os.PathLike[str] | FileRef]

_SECRET_REMOVED = "a key, token or password was blanked before it was sent or stored"


class Client:
    """Reads come from Postgres and are never stale. Changes are requests to the CEO service.

    Every method raises a `kingclaw.errors.KingClawError` that names the cause. A change that raised
    Unavailable may have been made: repeat it with the same `key`, and it is made once.
    Keys and tokens in texts and files are blanked, with a `UserWarning`.
    """

    def __init__(self, link: Link) -> None:
        self._log, self._bus = link

    @classmethod
    @asynccontextmanager
    async def connect(
        cls,
        home: str | os.PathLike[str] | None = None,
        *,
        database_url: str | None = None,
        nats_url: str | None = None,
    ) -> AsyncIterator["Client"]:
        """Connect to the company of these arguments, or else of the environment. It starts no service."""
        given = {"KINGCLAW_HOME": home, "KINGCLAW_DATABASE_URL": database_url, "KINGCLAW_NATS_URL": nats_url}
        settings = Settings(
            with_saved({**os.environ, **{name: os.fspath(value) for name, value in given.items() if value}})
        )
        async with open_servers(settings) as servers, servers.connect("reader") as link:
            link.log.secrets.on_found = partial(warnings.warn, _SECRET_REMOVED)
            yield cls(link)

    # Starting work. Each returns as soon as the flow is in the log; `wait` follows it.

    async def run(
        self, order: str, *, params: Params = None, files: Files = None, key: str | None = None
    ) -> Flow:
        """Start a standing order. Each of `files` is a path, or what `upload` returned."""
        request = requests.Run(order=order, **await self._inputs(params, files, key))
        return await self._request(subjects.CEO_RUN, request)

    async def spawn(
        self, role: str, task: str, *, params: Params = None, files: Files = None, key: str | None = None
    ) -> Flow:
        """Give one role a task. A deliverable with a review gate is reviewed before the flow completes."""
        request = requests.Spawn(role=role, task=task, **await self._inputs(params, files, key))
        return await self._request(subjects.CEO_SPAWN, request)

    async def ask(
        self,
        role: str,
        message: str,
        *,
        flow: str | None = None,
        params: Params = None,
        files: Files = None,
        key: str | None = None,
    ) -> Flow:
        """Put a question to a role, about its work in `flow` if given. `answer` waits for the reply."""
        request = requests.Send(
            role=role, message=message, flow=flow, **await self._inputs(params, files, key)
        )
        return await self._request(subjects.CEO_SEND, request)

    async def discuss(
        self,
        members: str | Sequence[str],
        topic: str,
        *,
        params: Params = None,
        files: Files = None,
        key: str | None = None,
    ) -> Flow:
        """Start a discussion among teams or roles."""
        names = [members] if isinstance(members, str) else [*members]
        request = requests.Discuss(members=names, topic=topic, **await self._inputs(params, files, key))
        return await self._request(subjects.CEO_DISCUSS, request)

    async def upload(self, name: str, content: bytes) -> FileRef:
        return FileRef(self._log.secrets.blank(scrub(name)), await self._log.store_blob(content))

    # Waiting. Bound these with `asyncio.timeout`; that ends the wait, not the work.

    async def wait(self, flow: str) -> Flow:
        """Return when the flow has ended or needs the chairman."""
        # An id that is no flow's could be no subject either, and then `flow` says so.
        async with self._bus.wakes(
            [subjects.halted(flow)] if flow.isalnum() and len(flow) < 50 else []
        ) as woken:
            while (view := await self._flow(flow, "flow", flow)).status == "running":
                await until_woken(woken)
        return await self._with_spend(view)

    async def outcome(self, approval: str) -> Approval:
        """Return when the approval has no action under way. Raises Unreadable if damage holds it up."""
        async with self._bus.wakes([ActionEnded.TYPE]) as woken:
            while (view := await self.approval(approval)).action in UNDER_WAY:
                if view.action == "due":
                    await read_flow(self._log, view.flow)
                await until_woken(woken)
        return view

    async def answer(self, flow: str) -> str:
        """The reply to an `ask`, whole, however long."""
        view = await self.wait(flow)
        if view.result is not None and view.order == "send":
            return str(view.result.content["text"])
        cause = view.escalation.reason if view.escalation else view.damage or f"it is {view.status}"
        raise KingClawError(f"flow {view.id} has no answer: {cause}")

    async def send(self, role: str, message: str, *, flow: str | None = None, key: str | None = None) -> str:
        """`ask`, then wait for the `answer`."""
        return await self.answer((await self.ask(role, message, flow=flow, key=key)).id)

    # The chairman's decisions. With `hash`, the decision holds only for the packet with that hash.
    # `files` are paths, or what `upload` returned, and are attached for the roles that work next.

    async def approve(
        self,
        approval: str,
        *,
        note: str = "",
        hash: str | None = None,
        files: Attachments = (),
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> Approval:
        attached = await self._attached(files)
        request = requests.Approve(id=approval, note=note, hash=hash, files=attached, by=by, key=key)
        return await self._decide(subjects.APPROVE, request)

    async def revise(
        self,
        approval: str,
        note: str,
        *,
        role: str | None = None,
        also: Sequence[str] = (),
        hash: str | None = None,
        files: Attachments = (),
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> Approval:
        """Send the packet back to `role`, and `also` to others.

        With neither, it goes to each author whose work the note may be about, or else to the order's choice.
        """
        attached = await self._attached(files)
        request = requests.Revise(
            id=approval, note=note, role=role, also=_names(also), hash=hash, files=attached, by=by, key=key
        )
        return await self._decide(subjects.REVISE, request)

    async def reject(
        self,
        approval: str,
        *,
        reason: str = "",
        hash: str | None = None,
        files: Attachments = (),
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> Approval:
        attached = await self._attached(files)
        request = requests.Reject(id=approval, reason=reason, hash=hash, files=attached, by=by, key=key)
        return await self._decide(subjects.REJECT, request)

    async def retry(
        self, approval: str, *, attempt: int | None = None, by: str = CHAIRMAN, key: str | None = None
    ) -> Approval:
        """Repeat an action that failed or is unknown. With `attempt`, only if that was the last."""
        return await self._decide(
            subjects.RETRY, requests.Retry(id=approval, attempt=attempt, by=by, key=key)
        )

    async def dismiss(
        self, approval: str, *, attempt: int | None = None, by: str = CHAIRMAN, key: str | None = None
    ) -> Approval:
        """Let the flow go on without a retry."""
        request = requests.Dismiss(id=approval, attempt=attempt, by=by, key=key)
        return await self._decide(subjects.DISMISS, request)

    async def resume(
        self,
        flow: str,
        *,
        note: str = "",
        files: Attachments = (),
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> Flow:
        """Go on with an escalated flow. A `note` guides later tasks, and resets the count of revisions."""
        request = requests.Resume(id=flow, note=note, files=await self._attached(files), by=by, key=key)
        return await self._request(subjects.RESUME, request)

    async def steer(
        self,
        flow: str,
        note: str,
        *,
        redo: Sequence[str] = (),
        files: Attachments = (),
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> Flow:
        """Guide an open flow's later tasks. Roles or steps in `redo` work again, with all that followed."""
        attached = await self._attached(files)
        request = requests.Steer(id=flow, note=note, redo=_names(redo), files=attached, by=by, key=key)
        return await self._request(subjects.STEER, request)

    async def cancel(
        self, flow: str, *, reason: str = "", by: str = CHAIRMAN, key: str | None = None
    ) -> Flow:
        return await self._request(
            subjects.CEO_CANCEL, requests.Cancel(id=flow, reason=reason, by=by, key=key)
        )

    async def cancel_task(self, task: str, *, by: str = CHAIRMAN, key: str | None = None) -> Task:
        """Stop the task's step. A flow with other work to keep then waits for the chairman."""
        return _task(
            await self._request(subjects.CEO_CANCEL_TASK, requests.CancelTask(id=task, by=by, key=key)), task
        )

    async def pause(self, *, by: str = CHAIRMAN, key: str | None = None) -> None:
        """Abort the calls in flight and hold all work, across restarts. Conversations go on."""
        await self._bus.request(subjects.PAUSE, requests.Pause(by=by, key=key), requests.Done)

    async def unpause(self, *, by: str = CHAIRMAN, key: str | None = None) -> None:
        await self._bus.request(subjects.UNPAUSE, requests.Unpause(by=by, key=key), requests.Done)

    async def raise_budget(
        self, budget: str | None = None, *, by: str = CHAIRMAN, key: str | None = None
    ) -> list[budgets.BudgetChanged]:
        """Add half to this budget, or to each that holds work up, for the present period alone."""
        request = budgets.RaiseBudget(budget=budget, by=by, key=key)
        return (await self._bus.request(subjects.RAISE_BUDGET, request, budgets.Changes)).changes

    async def set_budget(
        self,
        budget: str,
        *,
        tokens: int | None = None,
        usd: float | None = None,
        flow: str | None = None,
        by: str = CHAIRMAN,
        key: str | None = None,
    ) -> list[budgets.BudgetChanged]:
        """`budget` is task, flow, day, month, reserve or a role. With `flow`, it is for that flow alone."""
        request = budgets.SetBudget(budget=budget, tokens=tokens, usd=usd, flow=flow, by=by, key=key)
        return (await self._bus.request(subjects.SET_BUDGET, request, budgets.Changes)).changes

    @overload
    async def request(self, name: str, fields: Fields, *, key: str | None = None) -> dict[str, Any]: ...

    @overload
    async def request(self, name: str, fields: Fields, reply: type[T], *, key: str | None = None) -> T: ...

    async def request(
        self, name: str, fields: Fields, reply: type[Any] = dict, *, key: str | None = None
    ) -> Any:
        """Send a request that a team adds. `kingclaw schemas kingclaw.chairman.NAME` has its fields."""
        if not re.fullmatch(r"[a-z0-9_]+", name):
            raise BadInput(f"{name[:80]!r} is not the name of a request")
        try:
            given = msgspec.to_builtins(fields if isinstance(fields, msgspec.Struct) else dict(fields))
        except (TypeError, ValueError) as error:
            raise BadInput(f"the fields of {name} must be a mapping that JSON can hold: {error}") from None
        subject, keyed = subjects.chairman(name), given if key is None else given | {"key": key}
        try:
            answer = await self._bus.request(subject, keyed, Any)
        except Unavailable as error:
            # Only where nobody listens is it sure that nothing was done.
            if str(error).startswith("no service answers") and await self._bus.is_up(subjects.CEO_SERVICE):
                raise NotFound(
                    f"the company has no request {name}; its team may be broken, which `kingclaw teams` shows"
                ) from None
            raise
        try:
            return msgspec.convert(msgspec.to_builtins(answer), reply)
        except msgspec.ValidationError as error:
            raise KingClawError(f"cannot read the reply from {subject}: {error}") from None

    # Reading. Lists are newest first, and `limit` counts flows.

    async def flow(self, flow: str) -> Flow:
        return await self._with_spend(await self._flow(flow, "flow", flow))

    async def flows(self, *, status: FlowStatus | None = None, limit: int | None = 100) -> list[Flow]:
        if status is not None and status not in get_args(FlowStatus):
            raise BadInput(unknown("status", status, get_args(FlowStatus)))
        if limit is not None and not 0 <= limit < 2**63:
            raise BadInput(f"limit must be a count of flows or None, not {limit}")
        return await with_spend(self._log, await list_flows(self._log, status and [status], limit))

    async def task(self, task: str) -> Transcript:
        flow = await self._with_spend(await self._flow(flow_of(task), "task", task))
        try:
            return await read_transcript(self._log, _task(flow, task))
        except (msgspec.DecodeError, LookupError) as error:
            raise Unreadable(f"the transcript of {task} is damaged: {flow.damage or error}") from None

    async def tasks(self, *, flow: str | None = None, limit: int | None = 100) -> list[Task]:
        flows = await self.flows(limit=limit) if flow is None else [await self.flow(flow)]
        return [task for view in flows for task in reversed(view.tasks)]

    async def approval(self, approval: str) -> Approval:
        return _approval(await self._flow(flow_of(approval), "approval", approval), approval)

    async def approvals(self) -> list[Approval]:
        """Those that wait for the chairman."""
        flows = await list_flows(self._log, ["awaiting_approval", "escalated", "damaged"], None)
        return [approval for flow in flows for approval in flow.pending]

    async def unsettled(self) -> list[Approval]:
        """Those whose action failed or is unknown, and that he has neither retried nor dismissed."""
        names = (await in_trouble(self._log))[::-1]
        flows = [await self._flow(flow_of(name), "approval", name) for name in names]
        # A damaged event may speak of trouble that the flow's view knows nothing of.
        return [
            a
            for name, flow in zip(names, flows, strict=True)
            for a in flow.approvals
            if a.id == name and a.in_trouble
        ]

    async def events(
        self, *, flow: str | None = None, after: int = 0, follow: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Events past position `after`, oldest first. With `follow`, it goes on as new ones are written."""
        if flow is not None:
            await self.flow(flow)
        async with self._bus.wakes([subjects.ANY] if follow else []) as woken:
            while True:
                events, reached = await self._log.page(after, flow=flow)
                for event in events:
                    yield event
                if reached == after:
                    if not follow:
                        return
                    await until_woken(woken)
                after = reached

    async def _inputs(self, params: Params, files: Files, key: str | None) -> dict[str, Any]:
        stored = {name: await self._stored(name, file) for name, file in (files or {}).items()}
        return {"params": dict(params or {}), "files": stored, "key": uuid4().hex if key is None else key}

    async def _attached(self, files: Attachments) -> tuple[FileRef, ...]:
        if isinstance(files, str) or not isinstance(files, Sequence):
            raise BadInput("files must be a list of paths, or of what `upload` returned")
        return tuple([await self._stored(str(number), file) for number, file in enumerate(files, 1)])

    async def _stored(self, name: str, file: object) -> FileRef:
        if isinstance(file, FileRef):
            return file
        if not isinstance(file, str | os.PathLike):
            raise BadInput(f"the file {name!r} must be a path, or what `upload` returned")
        return await self.upload(Path(file).name, read_file(Path(file), MAX_BLOB_BYTES))

    async def _request(self, subject: str, request: requests.Request) -> Flow:
        try:
            msgspec.to_builtins(request)
        except TypeError as error:
            raise BadInput(f"params and other arguments must be text: {error}") from None
        return await self.flow((await self._bus.request(subject, request, requests.Accepted)).flow)

    async def _decide(self, subject: str, request: requests.Decide | requests.Settle) -> Approval:
        return _approval(await self._request(subject, request), request.id)

    async def _flow(self, flow: str, what: str, wanted: str) -> Flow:
        view = await read_flow(self._log, scrub(flow), even_if_damaged=True)
        if view is None:
            raise no_such(what, wanted)
        return view

    async def _with_spend(self, flow: Flow) -> Flow:
        return (await with_spend(self._log, [flow]))[0]


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _task(flow: Flow, wanted: str) -> Task:
    for task in flow.tasks:
        if task.id == wanted:
            return task
    raise no_such("task", wanted)


def _approval(flow: Flow, wanted: str) -> Approval:
    for approval in flow.approvals:
        if approval.id == wanted:
            return approval
    raise no_such("approval", wanted, f"; this flow has {flow.approvals[-1].id}" if flow.approvals else "")
