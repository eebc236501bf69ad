"""The chairman's decisions.

With `hash`, a decision holds only for the packet with that hash. `files` are paths, or what `upload`
returned, and are attached for the roles that work next.
"""

from collections.abc import Sequence

from kingclaw.operations.reading import approval_in, task_in
from kingclaw.operations.sending import Attachments, Sending
from proto import budgets, requests, subjects
from proto.plan import CHAIRMAN
from proto.views import Approval, Flow, Task


class Deciding(Sending):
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
        return task_in(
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

    async def _decide(self, subject: str, request: requests.Decide | requests.Settle) -> Approval:
        return approval_in(await self._request(subject, request), request.id)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
