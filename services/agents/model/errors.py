"""Why a model call gave nothing usable, and whether trying again can help."""

import re
from typing import Any

from kingclaw.platform.text import to_json
from proto.task_events import FailureCode
from proto.work import Usage

_SPENT = {"insufficient_quota", "credit_balance_exhausted", "billing_hard_limit_reached"}
_BAD_KEY = {"invalid_api_key", "authentication_error"}
_FINAL = {"invalid_request_error", "invalid_prompt"}
_TOO_LONG = re.compile(r"context[ _](length|window|size)|prompt is too long", re.I)


class ModelError(Exception):
    """`reason` quotes the server at any length. `ModelClient` hides the key in it, and only then cuts it."""

    def __init__(
        self,
        reason: str,
        *,
        retry: bool,
        wait: float | None = None,
        code: FailureCode = "model",
        billed: bool = False,
        answered: bool = False,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.code = code
        self.retry = retry
        self.wait = wait  # what the server asked for, in seconds
        self.billed = billed or answered  # the model may have done the work, whatever the server counted
        self.answered = answered  # the model is up and this is its answer, so no fallback is asked
        self.usage = Usage(calls=1)


def server_error(status: int | None, body: Any, wait: float | None = None) -> ModelError:
    """Classify an error body. `status` is None for an error that came inside a 200."""
    said, codes = _read(body)
    status = status or next((int(code) for code in codes if code.isdecimal() and len(code) == 3), None)
    where = f" (HTTP {status})" if status else ""

    if status == 402 or codes & _SPENT:
        return ModelError(
            f"the model account's quota or credit is spent{where}: {said}", retry=False, code="quota"
        )
    if status == 401 or codes & _BAD_KEY:
        return ModelError(f"the model server refused the API key{where}: {said}", retry=False, code="key")
    if status in (None, 400, 413, 422) and _TOO_LONG.search(f"{codes} {said}"):
        return ModelError(
            f"the task does not fit the model's context{where}: {said}", retry=False, code="context"
        )
    if status == 404:
        return ModelError(f"check the model's name, base URL and api{where}: {said}", retry=False)
    if _is_transient(status, codes):
        return ModelError(f"the model server failed{where}: {said}", retry=True, wait=wait)
    return ModelError(f"the model server refused the request{where}: {said}", retry=False)


def _read(body: Any) -> tuple[Any, set[str]]:
    """What the server said, and the codes that it gave."""
    if isinstance(body, list) and body:  # Gemini wraps its error in an array
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    fields = body if isinstance(body, dict) else {"message": body}
    said = fields.get("message") or fields.get("detail") or (to_json(body) if body else "no details")
    return said, {str(fields.get("code")), str(fields.get("type"))}


def _is_transient(status: int | None, codes: set[str]) -> bool:
    if status is None:
        return not codes & _FINAL
    return status in (408, 409, 429) or status >= 500


def refused(words: Any) -> ModelError:
    return ModelError(f"the model refused: {words}", retry=False, answered=True)


def cut_short(why: str) -> ModelError:
    """The same request would be cut again, and billed again, so there is no retry."""
    if why == "content_filter":
        return ModelError("the provider's content filter stopped the reply", retry=False, answered=True)
    return ModelError(
        "the reply was cut off at the model's length limit; raise max_output_tokens or its context",
        retry=False,
        answered=True,
    )
