"""What every change needs: storing its files, and sending its request."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, overload

import msgspec

from kingclaw.errors import BadInput, KingClawError, NotFound, Unavailable
from kingclaw.lib.files import read_file
from kingclaw.operations.reading import Reading
from kingclaw.platform.log.store import MAX_BLOB_BYTES
from kingclaw.platform.text import scrub
from proto import requests, subjects
from proto.plan import FileRef
from proto.views import Flow

T = TypeVar("T")
Fields = Mapping[str, object] | msgspec.Struct
Attachments = Sequence[str | os.PathLike[str] | FileRef]


class Sending(Reading):
    async def upload(self, name: str, content: bytes) -> FileRef:
        return FileRef(self._log.secrets.blank(scrub(name)), await self._log.store_blob(content))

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
