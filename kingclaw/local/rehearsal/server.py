"""The rehearsal model's two APIs, on loopback. It reports no tokens, since nothing is billed."""

import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from aiohttp import web

from kingclaw.company.teams import Registry
from kingclaw.errors import Unavailable
from kingclaw.local.rehearsal import rules
from kingclaw.local.rehearsal.conversation import Call, Conversation, Data, Rehearsal
from kingclaw.platform.text import to_json

NAME = "rehearsal"
MAX_REQUEST_BYTES = 64 * 2**20

_Rules = Callable[[Conversation], Call | str]


@asynccontextmanager
async def rehearsal_model(teams: Registry, port: int = 0) -> AsyncIterator[str]:
    """Yields the base URL. Port 0 takes a free one."""
    reply = partial(rules.reply, teams=teams.every(Rehearsal))
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.router.add_post("/v1/chat/completions", _handler(partial(_chat, reply)))
    app.router.add_post("/v1/responses", _handler(partial(_responses, reply)))
    app.router.add_get("/v1/models", _models)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise Unavailable(f"cannot listen on port {port}: {error.strerror}") from None
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()


async def _models(_: web.Request) -> web.Response:
    model = {"id": NAME, "object": "model", "created": 0, "owned_by": "kingclaw"}
    return web.json_response({"object": "list", "data": [model]})


def _handler(answer: Callable[[Data], Data]) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        try:
            body = await request.json()
            if body.get("stream"):
                return _refusal("the rehearsal model does not stream")
            return web.json_response({"id": uuid4().hex, "model": body.get("model", NAME), **answer(body)})
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return _refusal(f"the rehearsal model cannot read this request: {error!r}")

    return handle


def _refusal(message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=400)


def _chat(reply: _Rules, body: Data) -> Data:
    move = reply(_conversation(body["messages"], body.get("tools") or []))
    message: Data = {"role": "assistant", "content": move}
    if isinstance(move, Call):
        call = {"id": f"call_{uuid4().hex}", "type": "function", "function": _function(move)}
        message |= {"content": None, "tool_calls": [call]}
    reason = "tool_calls" if isinstance(move, Call) else "stop"
    return {
        "object": "chat.completion",
        "created": int(time.time()),
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }


def _responses(reply: _Rules, body: Data) -> Data:
    given = body["input"]
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    system = {"role": "system", "content": body.get("instructions")}
    move = reply(_conversation([system, *items], body.get("tools") or []))
    item: Data
    if isinstance(move, Call):
        item = {"type": "function_call", "call_id": f"call_{uuid4().hex}", **_function(move)}
    else:
        content = [{"type": "output_text", "text": move, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
    return {
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "output": [{"id": uuid4().hex, "status": "completed", **item}],
        "usage": {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
    }


def _function(call: Call) -> Data:
    return {"name": call.name, "arguments": to_json(call.arguments)}


def _conversation(items: list[Data], tools: list[Data]) -> Conversation:
    """Reads the messages of either API."""
    names: dict[str, str] = {}
    results: dict[str, Data] = {}
    for item in items:
        names |= {call["id"]: call["function"]["name"] for call in item.get("tool_calls") or []}
        if item.get("type") == "function_call":
            names[item["call_id"]] = item["name"]
        elif call_id := item.get("tool_call_id") or item.get("call_id"):
            results[names[call_id]] = json.loads(item.get("output") or item["content"])

    def first(role: str) -> str:
        return next((_text(item["content"]) for item in items if item.get("role") == role), "")

    functions = [tool.get("function", tool) for tool in tools]
    described = {function["name"]: function.get("description", "") for function in functions}
    form: Data = next(
        (function.get("parameters", {}) for function in functions if function["name"] == "submit"), {}
    )
    return Conversation(first("system"), first("user"), described, results, form)


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])
