"""Starting work. Each call but `send` returns as soon as the flow is in the log; `wait` follows it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

from kingclaw.operations.sending import Sending
from proto import requests, subjects
from proto.plan import FileRef
from proto.views import Flow

Params = Mapping[str, str] | None
Files = Mapping[str, str | os.PathLike[str] | FileRef] | None


class Starting(Sending):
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

    async def send(self, role: str, message: str, *, flow: str | None = None, key: str | None = None) -> str:
        """`ask`, then wait for the `answer`."""
        return await self.answer((await self.ask(role, message, flow=flow, key=key)).id)

    async def _inputs(self, params: Params, files: Files, key: str | None) -> dict[str, Any]:
        stored = {name: await self._stored(name, file) for name, file in (files or {}).items()}
        return {"params": dict(params or {}), "files": stored, "key": uuid4().hex if key is None else key}
