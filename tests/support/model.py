"""A scripted model at the HTTP boundary. It speaks Responses, Chat Completions and Messages.

It accepts any request; those in `providers` refuse what the real ones do.

A test queues replies for a role with `script`. With none queued, the role does its job in the plainest
valid way, so a test spells out only the branch that it is about.
"""

import asyncio
import base64
import inspect
import json
import re
from collections import defaultdict, deque
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count, takewhile

from aiohttp import web

from tests.support.images import ImageEndpoint
from tests.support.loopback import loopback

HOLD = "def on_bar(bar):\n    return 1\n"

WORK = {
    "report": {"body": "The body."},
    "reviewed report": {"body": "The body."},
    "briefing": {"items": [], "gaps": ["news"]},
    "market structure": {
        "trend": "up",
        "supports": [],
        "resistances": [],
        "volatility": "calm",
        "scenarios": ["It goes on."],
    },
    "case": {
        "arguments": [{"claim": "A claim.", "evidence": "Its evidence."}],
        "target_price": None,
        "invalidation_price": None,
        "weakest_point": "Little history.",
        "confidence": "low",
    },
    "strategy": {
        "direction": "long",
        "entry": "Buy at once.",
        "exit": "Never.",
        "sizing": "All of it.",
        "invalidation_price": None,
        "strongest_objection": "It may fall.",
        "risks": ["It may fall."],
    },
    "backtest": {"run": 1, "deviations": []},
    "analysis": {"assessment": "mixed", "findings": ["It tracks the market."], "caveats": []},
    "review": {"verdict": "pass", "role": None, "findings": []},
    "compaction": {"add": [], "retire": []},
    "dream": {"add": [], "retire": []},
    "digest": {},
    "outward copy": {
        "audience": "Everyone.",
        "placement": "unpaid",
        "text": "Buy it.",
        "claims_to_check": [],
    },
    "engineering delivery": {
        "files": [{"path": "a.py", "content": "pass"}],
        "database": "unchanged",
        "how_to_check": "Run it.",
        "risks": [],
    },
}


APIS = {"responses": "responses", "chat/completions": "chat", "messages": "anthropic"}


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@dataclass
class Request:
    """One request, as the model received it."""

    api: str
    body: dict
    headers: dict
    aborted: bool = False

    @property
    def messages(self):
        """The conversation after the instructions."""
        sent = self.body.get("input") or self.body["messages"]
        return sent[1:] if sent[0].get("role") in ("system", "developer") else sent

    @property
    def instructions(self):
        apart = self.body.get("instructions") or self.body.get("system")
        return text_of(apart or (self.body.get("input") or self.body["messages"])[0]["content"])

    @property
    def role(self):
        named = re.search(r"^# Your role: (\w+)", self.instructions, re.M)
        return named and named[1]  # `doctor` calls as no role

    @property
    def brief(self):
        opening = takewhile(lambda message: message.get("role") == "user", self.messages)
        return "".join(text_of(message["content"]) for message in opening)

    @property
    def task(self):
        return self.brief.rpartition("# Your task")[2]

    @property
    def pictures(self):
        """The content of each picture that it is shown."""
        contents = [
            message["content"] for message in self.messages if isinstance(message.get("content"), list)
        ]
        found = []
        for part in (part for content in contents for part in content):
            if given := part.get("source") or part.get("image_url"):
                data = given if isinstance(given, str) else given.get("url") or given["data"]
                found.append(base64.b64decode(data.rpartition(",")[2]))
        return found

    @property
    def works(self):
        """The steps whose work the brief quotes, in order."""
        return re.findall(r'^<work step="([^"]+)"', self.brief, re.M)

    @property
    def tools(self):
        functions = [tool.get("function", tool) for tool in self.body["tools"]]
        return {function["name"]: function for function in functions}

    @property
    def deliverable(self):
        submit = self.tools.get("submit")
        return submit and re.match(r"Hand in your ([\w ]+)\.", submit["description"])[1]

    @property
    def results(self):
        """What the tools have returned so far."""
        items = self.messages
        if self.api == "anthropic":
            items = [block for message in items for block in message["content"]]
        returned = [item for item in items if item.keys() & {"tool_call_id", "tool_use_id", "output"}]
        return [json.loads(text_of(item.get("output") or item["content"])) for item in returned]


@dataclass
class Reply:
    text: str | None = None
    calls: list = field(default_factory=list)  # (name, arguments); a str goes as it is


def say(text):
    return Reply(text)


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def ask(role, message="Which price?"):
    return call("sessions_send", role=role, message=message)


def submit(**changes):
    """Hand in the plainest valid deliverable, with these fields changed."""
    return lambda request: call(
        "submit", **{"summary": f"Summary by {request.role}.", **WORK[request.deliverable], **changes}
    )


def verdict(outcome, role=None, finding="Something is wrong."):
    return submit(verdict=outcome, role=role, findings=[] if outcome == "pass" else [finding])


def usual(request):
    if request.deliverable is None:
        return say(f"Answer by {request.role}.")
    if request.deliverable == "backtest" and not request.results:
        return call("backtest", code=HOLD)
    return submit()


async def hang(_):
    await asyncio.Event().wait()


class Held:
    """A reply that waits for `release`."""

    def __init__(self, reply=usual):
        self._reply = reply
        self._released = asyncio.Event()
        self.reached = asyncio.Event()

    def release(self):
        self._released.set()

    async def __call__(self, _):
        self.reached.set()
        await self._released.wait()
        return self._reply


class ScriptedModel:
    """A reply is a `Reply`, a raw `web.Response`, or a function of the request that gives any reply."""

    url: str

    def __init__(self):
        self.requests = []
        self.recordings = []  # the form of each transcription, with its file as (name, content)
        self._transcriptions = deque()
        self.images = ImageEndpoint()
        self._scripts = defaultdict(deque)
        self._always = {}
        self._ids = count(1)
        self._changed = asyncio.Event()

    def script(self, role, *replies):
        self._scripts[role].extend(replies)

    def hears(self, *replies):
        """Queues transcriptions: words, a raw `web.Response`, or `hang`. With none, it answers 404."""
        self._transcriptions.extend(replies)

    async def _transcribe(self, http):
        form = await http.post()
        self.recordings.append({**form, "file": (form["file"].filename, form["file"].file.read())})
        form["file"].file.close()
        reply = self._transcriptions.popleft() if self._transcriptions else web.Response(status=404)
        self._changed.set()
        reply = await reply(http) if callable(reply) else reply
        return web.json_response({"text": reply}) if isinstance(reply, str) else reply

    def always(self, role, reply):
        """What the role replies once its script has run out."""
        self._always[role] = reply

    def by(self, role):
        return [request for request in self.requests if request.role == role]

    async def until(self, condition):
        """Wait until `condition()` holds. It is checked when a request arrives or is aborted."""
        async with asyncio.timeout(60):
            while not condition():
                self._changed.clear()
                await self._changed.wait()

    async def _answer(self, http):
        request = Request(APIS[http.path.removeprefix("/v1/")], await http.json(), dict(http.headers))
        self.requests.append(request)
        self._changed.set()
        if (refusal := self.refuse(request)) is not None:
            return refusal
        script = self._scripts[request.role]
        reply = script.popleft() if script else self._always.get(request.role, usual)
        try:
            while not isinstance(reply, Reply | web.StreamResponse):
                reply = await reply if inspect.isawaitable(reply) else reply(request)
        except asyncio.CancelledError:
            request.aborted = True
            self._changed.set()
            raise
        return web.json_response(self.respond(request, reply)) if isinstance(reply, Reply) else reply

    def refuse(self, request):
        """A response in place of the script's, if the request is not taken."""

    def respond(self, request, reply):
        return self._body(request.api, reply)

    def _body(self, api, reply):
        calls = [
            (f"id_{next(self._ids)}", {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)})
            for name, a in reply.calls
        ]
        if api == "chat":
            message = {"role": "assistant", "content": reply.text}
            if calls:
                message["tool_calls"] = [{"id": n, "type": "function", "function": f} for n, f in calls]
            choice = {"message": message, "finish_reason": "tool_calls" if calls else "stop"}
            return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        if api == "anthropic":
            said = [] if reply.text is None else [{"type": "text", "text": reply.text}]
            uses = [
                {"type": "tool_use", "id": n, "name": name, "input": arguments}
                for (n, _), (name, arguments) in zip(calls, reply.calls, strict=True)
            ]
            stop, usage = "tool_use" if uses else "end_turn", {"input_tokens": 100, "output_tokens": 10}
            return {"type": "message", "content": said + uses, "stop_reason": stop, "usage": usage}
        output = [{"type": "function_call", "call_id": n, **f} for n, f in calls]
        if reply.text is not None:
            content = [{"type": "output_text", "text": reply.text}]
            output.insert(0, {"type": "message", "role": "assistant", "content": content})
        return {"status": "completed", "output": output, "usage": {"input_tokens": 100, "output_tokens": 10}}

    @asynccontextmanager
    async def serving(self):
        app = web.Application(client_max_size=2**27)
        app.add_routes([web.post(f"/v1/{path}", self._answer) for path in APIS])
        app.router.add_post("/v1/audio/transcriptions", self._transcribe)
        app.add_routes(self.images.routes())
        async with loopback(app, handler_cancellation=True) as url:
            self.url = f"{url}/v1"
            yield self


def pay(**changes):
    fields = {
        "summary": "The printer's invoice.",
        "payee": "Lin Press",
        "amount": "1200.50",
        "currency": "TWD",
    }
    return call("request_payment", **fields | changes)
