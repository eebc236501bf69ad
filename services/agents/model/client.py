"""One model call. The SDK validates nothing in a reply, so the body is read and checked here."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

import httpx2
import msgspec
import openai

from kingclaw.company.models import ModelEndpoint
from kingclaw.lib.web.retry import seconds_asked
from kingclaw.platform.text import clip, scrub, to_json
from kingclaw.views.transcript import Prompt
from proto import task_events as te
from proto.work import Usage
from services.agents.model import chat, responses
from services.agents.model.errors import ModelError, cut_short, server_error
from services.agents.model.reply import History, ModelReply, tokens_in
from services.agents.model.usage import estimate, read_usage

MAX_REPLY_BYTES = 8 * 2**20
MAX_CALLS_PER_REPLY = 20
MAX_NESTING = 50
MAX_REASON = 500
# Local servers take any word as a key, and a reply may use that word too. No word is as long as a real key.
_SECRET_IN_ERRORS, _SECRET_IN_REPLIES = 8, 20


class ModelClient:
    def __init__(self) -> None:
        self._clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}
        self._slots: dict[tuple[str, str, int], asyncio.Semaphore] = {}

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    def slots(self, model: ModelEndpoint) -> asyncio.Semaphore:
        """The cap on this process's concurrent calls to one model, which all its roles share."""
        key = (model.base_url, model.name, model.concurrent_calls)
        return self._slots.setdefault(key, asyncio.Semaphore(model.concurrent_calls))

    async def call(
        self, model: ModelEndpoint, prompt: Prompt, history: History, seconds: float, reserved: Usage
    ) -> te.ModelReplied:
        """Makes exactly one request. Raises ModelError, whose reason never holds the key.

        Where the server gives no count of the tokens, they are estimated from what was `reserved`.
        """
        wire = responses if model.api == "responses" else chat
        began = time.monotonic()
        try:
            content = await self._post(model, wire.request(model, prompt, history), seconds)
            if len(model.api_key) >= _SECRET_IN_REPLIES:
                content = content.replace(model.api_key.encode(), b"[key]")
            body = _decode(content)
            usage = read_usage(model, body, *wire.USAGE_KEYS)
            try:
                text, calls, raw = _checked(wire.reply, body, history)
                # Some servers call a reply complete although they cut it off.
                if not calls and usage.output_tokens == model.max_output_tokens:
                    raise cut_short("length")
            except ModelError as error:
                error.usage = usage  # an unusable reply is billed all the same
                raise
        except ModelError as error:
            if error.billed and not error.usage.tokens:
                error.usage = reserved
            if len(model.api_key) >= _SECRET_IN_ERRORS:
                error.reason = error.reason.replace(model.api_key, "[key]")
            error.reason = clip(error.reason, MAX_REASON)
            raise
        if reserved.tokens and not usage.tokens:
            usage = estimate(model, reserved.input_tokens, tokens_in(to_json(raw or (text, calls))))
        return te.ModelReplied(text, tuple(calls), model.api, raw, usage, round(time.monotonic() - began, 3))

    async def _post(self, model: ModelEndpoint, body: dict[str, Any], seconds: float) -> bytes:
        path = "/responses" if model.api == "responses" else "/chat/completions"
        # Sent as bytes, which spares the SDK from walking every message and schema.
        request = msgspec.json.encode({"model": model.name, **body})
        content = bytearray()
        try:
            # One deadline for the whole call: the SDK's is per read, so a trickle would outlast it.
            async with asyncio.timeout(seconds):
                response = await self._client(model).post(
                    path, content=request, cast_to=httpx2.Response, stream=True
                )
                async with aclosing(response):
                    async for chunk in response.aiter_bytes():
                        content += chunk
                        if len(content) > MAX_REPLY_BYTES:
                            too_large = f"the model's reply is larger than {MAX_REPLY_BYTES >> 20} MiB"
                            raise ModelError(too_large, retry=False, billed=True)
        except TimeoutError:
            raise ModelError(f"the model timed out after {seconds:.3g} s", retry=True, billed=True) from None
        except openai.APIStatusError as error:
            said = None if _too_deep(error.body) else scrub(error.body)
            wait = seconds_asked(error.response.headers.get("retry-after", ""))
            raise server_error(error.status_code, said, wait) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            detail = scrub(str(cause)) or type(cause).__name__
            raise ModelError(f"cannot reach the model at {model.host}: {detail}", retry=True) from None
        return bytes(content)

    def _client(self, model: ModelEndpoint) -> openai.AsyncOpenAI:
        key = (model.base_url, model.api_key)
        if key not in self._clients:
            self._clients[key] = connect(*key)
        return self._clients[key]


def connect(base_url: str, api_key: str) -> openai.AsyncOpenAI:
    url = httpx2.URL(base_url)
    loopback = url.host in ("127.0.0.1", "localhost", "::1")
    # A login in the address, as a proxy in front of a model may want, takes the key's place.
    login = httpx2.BasicAuth(url.username, url.password) if url.userinfo else None
    return openai.AsyncOpenAI(
        base_url=url.copy_with(username=None, password=None),
        api_key=api_key or "none",
        max_retries=0,  # each attempt is an event, so the loop does the retrying
        timeout=httpx2.Timeout(None, connect=15),
        # aiohttp takes half the CPU of the default transport. No proxy is used for loopback.
        http_client=openai.DefaultAioHttpClient(trust_env=not loopback, auth=login),
    )


def _decode(content: bytes) -> dict[str, Any]:
    try:
        body = json.loads(content)
        if _too_deep(body):
            raise ValueError
    except (ValueError, RecursionError):
        seen = scrub(content.decode(errors="replace")).strip()
        raise ModelError(
            f"the model server's reply is {f'not JSON: {seen}' if seen else 'blank'}", retry=True
        ) from None
    body = scrub(body)
    if not isinstance(body, dict) or body.get("error"):
        raise server_error(None, body)
    return body


def _too_deep(value: Any, depth: int = 0) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > MAX_NESTING or any(_too_deep(item, depth + 1) for item in items)


def _checked(
    read: Callable[[dict[str, Any], History], ModelReply], body: dict[str, Any], history: History
) -> ModelReply:
    try:
        reply = read(body, history)
        empty = not reply.text.strip() and not reply.calls
    except (AttributeError, LookupError, TypeError):
        raise ModelError("the model's reply does not have the shape of its API", retry=True) from None
    if empty:
        raise ModelError("the model's reply is empty", retry=True)
    if len(reply.calls) > MAX_CALLS_PER_REPLY:
        raise ModelError(f"the model's reply has more than {MAX_CALLS_PER_REPLY} tool calls", retry=True)
    return reply
