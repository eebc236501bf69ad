"""Each provider at the wire: replies in its own shape, and the refusals that it is known to give.

Shapes follow the replies that pydantic-ai recorded in its test cassettes. Rules and error bodies follow each
provider's documents and its users' reports. Scripting is as for `ScriptedModel`. A token is four bytes.
"""

import hashlib
import json
import re
from itertools import accumulate

from aiohttp import web

from tests.support.model import ScriptedModel, text_of

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
MARKS = ("cache_control", "prompt_cache_breakpoint")


class Refusal(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refusal(message)


def unmarked(value):
    if isinstance(value, list):
        return [*map(unmarked, value)]
    if isinstance(value, dict):
        return {key: unmarked(each) for key, each in value.items() if key not in MARKS}
    return value


def digest(*values):
    return hashlib.sha256(json.dumps(unmarked([*values]), sort_keys=True).encode()).hexdigest()


def size(value):
    return len(json.dumps(unmarked(value), ensure_ascii=False).encode()) // 4


def parts_of(message):
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def count_marks(value):
    if isinstance(value, dict):
        return sum(key in MARKS for key in value) + count_marks([*value.values()])
    return sum(map(count_marks, value)) if isinstance(value, list) else 0


class Cache:
    """A prefix of 1,024 tokens or more is stored at a mark, and found up to 20 boundaries before one."""

    def __init__(self):
        self._stored = set()

    def use(self, tools, pieces):
        """`pieces` are (content, is marked). Gives the tokens in all, those read and those written."""
        keys = [*accumulate((piece for piece, _ in pieces), digest, initial=digest(tools))][1:]
        sizes = [*accumulate((size(piece) for piece, _ in pieces), initial=size(tools))][1:]
        marks = [place for place, (_, is_marked) in enumerate(pieces) if is_marked and sizes[place] >= 1024]
        near = {place for mark in marks for place in range(max(mark - 20, 0), mark + 1)}
        read = max((sizes[place] for place in near if keys[place] in self._stored), default=0)
        self._stored |= {keys[mark] for mark in marks}
        return sizes[-1], read, max(sizes[marks[-1]] - read, 0) if marks else 0


class Provider(ScriptedModel):
    provider: str
    name: str  # of a model that it serves
    apis = ("chat",)

    def __init__(self):
        super().__init__()
        self.refusals = []
        self.cache = Cache()
        self.issued = set()  # the signatures and sealed reasoning that this account has been given

    def table(self, heading, more="", name=None):
        """For company.toml. `provider` says what the real address would."""
        lines = {"name": name or self.name, "base_url": self.url, "provider": self.provider}
        return "\n".join([f"[models.{heading}]", *(f'{k} = "{v}"' for k, v in lines.items()), more, ""])

    def refuse(self, request):
        if request.api not in self.apis:
            return self.error(404, "Not found.")
        try:
            self.check(request)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return self.error(400, str(refusal), type="invalid_request_error")
        return None

    def error(self, status, message, headers=None, **fields):
        return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)

    def issue(self):
        self.issued.add(signature := f"{self.provider}-{id(self)}-{next(self._ids)}")
        return signature

    def check(self, request):
        """What every server of Chat Completions insists on."""
        require_names(request.tools)
        waiting = []
        for message in request.body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "'tool' must be a response to 'tool_calls'")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "'tool_calls' must be followed by tool messages responding to each id")
            require(message.get("content") or message.get("tool_calls"), "content or tool_calls must be set")
            waiting = [call["id"] for call in message.get("tool_calls", [])]
        require(not waiting, "'tool_calls' must be followed by tool messages responding to each id")

    def completion(self, request, reply, usage, **extras):
        body = self._body("chat", reply)
        body["choices"][0]["message"] |= extras
        read = usage["prompt_tokens"]
        counts = {"completion_tokens": 10, "total_tokens": read + 10, **usage}
        return body | {"object": "chat.completion", "model": request.body["model"], "usage": counts}


def require_names(tools):
    require(all(map(NAME.fullmatch, tools)), "a tool's name does not match '^[a-zA-Z0-9_-]{1,64}$'")


def replies_in(request):
    return [message for message in request.messages if message.get("role") == "assistant"]


def calls_in(body):
    return body["choices"][0]["message"].get("tool_calls", [])


class OpenAI(Provider):
    provider, name, apis = "openai", "gpt-5.6", ("responses", "chat")

    def check(self, request):
        body = request.body
        is_recent = bool(re.match(r"gpt-(5\.6|6)", body["model"]))
        require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'")
        require("cache_control" not in json.dumps(body), "Unknown parameter: 'cache_control'")
        require(is_recent or not count_marks(body), "prompt_cache_breakpoint is not supported on this model")
        if request.api == "responses":
            return self._check_items(request)
        require(
            not is_recent or body.get("reasoning_effort") == "none",
            f"Function tools with reasoning_effort are not supported for {body['model']} in "
            "/v1/chat/completions. Use /v1/responses or set reasoning_effort to 'none'.",
        )
        for message in replies_in(request):
            require(all(len(c["id"]) <= 40 for c in message.get("tool_calls", [])), "id: string too long")
        return super().check(request)

    def _check_items(self, request):
        require_names(request.tools)
        ids = {"function_call": [], "function_call_output": []}
        for item in request.body["input"]:
            kind = item.get("type", "message")
            require(kind in ("message", "reasoning", *ids), f"Invalid value: '{kind}'")
            if kind == "reasoning":
                require("encrypted_content" in item, "Items are not persisted when `store` is set to false.")
                require(
                    item["encrypted_content"] in self.issued, "The encrypted content could not be verified."
                )
            elif kind in ids:
                require(len(item["call_id"]) <= 64, "call_id: string too long")
                ids[kind].append(item["call_id"])
            elif not isinstance(item["content"], str):
                wanted = "output_text" if item["role"] == "assistant" else "input_text"
                require({part["type"] for part in item["content"]} == {wanted}, f"Supported: '{wanted}'")
        require(ids["function_call"] == ids["function_call_output"], "No tool output found for function call")

    def respond(self, request, reply):
        body = request.body
        items = [body.get("instructions"), *(body.get("input") or body["messages"])]
        pieces = [(item, bool(count_marks(item)) or item is items[-1]) for item in items]
        total, read, written = self.cache.use(body["tools"], pieces)
        details = {"cached_tokens": read, "cache_write_tokens": written}
        if request.api == "chat":
            usage = {"prompt_tokens": total, "prompt_tokens_details": details}
            return self.completion(request, reply, usage, refusal=None, annotations=[])
        thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": self.issue()}
        return {
            "object": "response",
            "status": "completed",
            "error": None,
            "output": [thought, *self._body("responses", reply)["output"]],
            "usage": {"input_tokens": total, "input_tokens_details": details, "output_tokens": 10},
        }

    def down(self):
        return self.error(503, "The engine is currently overloaded.", type="server_error")

    def rate_limited(self, seconds):
        return self.error(
            429, "Rate limit reached.", {"Retry-After": str(seconds)}, code="rate_limit_exceeded"
        )

    def out_of_credit(self):
        return self.error(429, "You exceeded your current quota.", type="insufficient_quota")

    def wrong_key(self):
        return self.error(401, "Incorrect API key provided.", code="invalid_api_key")


class Anthropic(Provider):
    provider, name, apis = "anthropic", "claude-opus-5-5", ("anthropic",)
    FIELDS = frozenset({"model", "max_tokens", "system", "messages", "tools", "thinking", "output_config"})

    def table(self, heading, more="", name=None):
        return super().table(heading, f'api = "anthropic"\n{more}', name)

    def error(self, status, message, headers=None, **fields):
        body = {"type": "error", "error": {"message": message, **fields}, "request_id": "req_1"}
        return web.json_response(body, status=status, headers=headers)

    def check(self, request):
        body, headers = request.body, {name.lower() for name in request.headers}
        require("anthropic-version" in headers, "anthropic-version: header is required")
        require("max_tokens" in body, "max_tokens: Field required")
        require(body.keys() <= self.FIELDS, "Extra inputs are not permitted")
        require(count_marks(body) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        require(all("input_schema" in tool for tool in body["tools"]), "input_schema: Field required")
        require_names(request.tools)
        self._check_thinking(body)
        require(body["messages"][-1]["role"] == "user", "The conversation must end with a user message.")
        waiting = []
        for place, message in enumerate(body["messages"]):
            blocks = parts_of(message)
            require(message["role"] in ("user", "assistant") and blocks, "messages must have content")
            first = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(
                first == waiting, "`tool_use` ids were found without `tool_result` blocks immediately after"
            )
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                self._check_block(block, body, place)

    def _check_block(self, block, body, place):
        kind = block.get("type")
        require(kind in ("text", "tool_use", "tool_result", "thinking"), f"Input tag '{kind}' is unknown")
        if kind == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        elif kind == "tool_use":
            require(NAME.fullmatch(block["id"]), "tool_use.id: String should match '^[a-zA-Z0-9_-]+$'")
            require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        elif kind == "thinking":
            issued, _, prefix = block["signature"].partition(":")
            require(issued in self.issued, "Invalid `signature` in `thinking` block")
            require(
                prefix == digest(body["system"], body["tools"], body["messages"][:place]),
                "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
            )

    def _check_thinking(self, body):
        thinking, is_old = body.get("thinking", {}), "-4-5" in body["model"]
        allowed = (None, "enabled", "disabled") if is_old else (None, "adaptive")
        require(thinking.get("type") in allowed, "this thinking.type is not supported for this model")
        effort = body.get("output_config", {}).get("effort")
        require(effort in ([None] if is_old else [None, "low", "medium", "high", "xhigh", "max"]), "effort")
        if thinking.get("type") == "enabled":
            require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "budget_tokens is out of range")
            first = [m["content"][0]["type"] for m in body["messages"] if m["role"] == "assistant"][:1]
            require(first in ([], ["thinking"]), "Expected `thinking`, but found `tool_use`.")

    def respond(self, request, reply):
        body, made = request.body, self._body("anthropic", reply)
        if "thinking" in body or "-4-5" not in body["model"]:
            signature = f"{self.issue()}:{digest(body['system'], body['tools'], body['messages'])}"
            made["content"].insert(0, {"type": "thinking", "thinking": "", "signature": signature})
        blocks = [*body["system"], *(block for message in body["messages"] for block in parts_of(message))]
        total, read, written = self.cache.use(body["tools"], [(b, "cache_control" in b) for b in blocks])
        usage = {
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": 10,
            "service_tier": "standard",
        }
        return made | {"role": "assistant", "model": body["model"], "usage": usage}

    def down(self):
        return self.error(529, "Overloaded", type="overloaded_error")

    def rate_limited(self, seconds):
        return self.error(429, "Rate limit exceeded.", {"retry-after": str(seconds)}, type="rate_limit_error")

    def out_of_credit(self):
        said = "Your credit balance is too low to access the Anthropic API."
        return self.error(400, said, type="invalid_request_error")

    def wrong_key(self):
        return self.error(401, "invalid x-api-key", type="authentication_error")


class OpenRouter(Provider):
    provider, name = "openrouter", "anthropic/claude-opus-5.5"
    cost = 0.00093

    def error(self, status, message, headers=None, **_):
        return super().error(status, message, headers, code=status)

    def check(self, request):
        super().check(request)
        require(count_marks(request.body) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        for message in replies_in(request):
            require(all(NAME.fullmatch(c["id"]) for c in message.get("tool_calls", [])), "tool_use.id")
            signatures = {each["signature"] for each in message.get("reasoning_details", [])}
            require(signatures <= self.issued, "Invalid `signature` in `thinking` block")

    def respond(self, request, reply):
        parts = [part for message in request.body["messages"] for part in parts_of(message)]
        pieces = [(text_of([part]), "cache_control" in part) for part in parts]
        total, read, written = self.cache.use(request.body["tools"], pieces)
        usage = {
            "prompt_tokens": total,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "cost": self.cost,
            "cost_details": {"upstream_inference_cost": self.cost},
            "is_byok": False,
        }
        thought = {"type": "reasoning.text", "text": "Hm.", "signature": self.issue(), "index": 0}
        return self.completion(request, reply, usage, reasoning="Hm.", reasoning_details=[thought])

    def down(self):
        """It has sent its 200 before the provider behind it fails."""
        return web.json_response({"error": {"code": 502, "message": "Provider returned error"}})

    def rate_limited(self, seconds):
        return self.error(429, "Provider returned error", {"Retry-After": str(seconds)})

    def out_of_credit(self):
        return self.error(402, "Insufficient credits.")

    def wrong_key(self):
        return self.error(401, "No auth credentials found")


class Gemini(Provider):
    provider, name = "google", "gemini-3.5-flash"

    def error(self, status, message, state="INVALID_ARGUMENT", details=(), **_):
        error = {"code": status, "message": message, "status": state, "details": details}
        return web.json_response([{"error": error}], status=status)

    def check(self, request):
        super().check(request)
        require("store" not in request.body, 'Unknown name "store": Cannot find field.')
        for first, *_ in filter(None, (message.get("tool_calls") for message in replies_in(request))):
            signature = first.get("extra_content", {}).get("google", {}).get("thought_signature")
            require(signature, "Function call is missing a thought_signature in functionCall parts.")
            require(
                signature in {*self.issued, "skip_thought_signature_validator"},
                "Corrupted thought signature.",
            )

    def respond(self, request, reply):
        read = size(request.body)
        body = self.completion(request, reply, {"prompt_tokens": read, "total_tokens": read + 60})
        for call in calls_in(body)[:1]:
            call["extra_content"] = {"google": {"thought_signature": self.issue()}}
        return body

    def down(self):
        return self.error(503, "The model is overloaded. Please try again later.", "UNAVAILABLE")

    def rate_limited(self, seconds):
        retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
        return self.error(429, "You exceeded your current quota.", "RESOURCE_EXHAUSTED", [retry])

    def out_of_credit(self):
        return self.error(429, "Your prepayment credits are depleted.", "RESOURCE_EXHAUSTED")

    def wrong_key(self):
        info = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
        return self.error(400, "API key not valid. Please pass a valid API key.", details=[info])


class DeepSeek(Provider):
    provider, name = "deepseek", "deepseek-v4-pro"

    def check(self, request):
        super().check(request)
        require(
            all("reasoning_content" in message for message in replies_in(request)),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )

    def respond(self, request, reply):
        read = size(request.body)
        usage = {
            "prompt_tokens": read,
            "prompt_tokens_details": {"cached_tokens": 512},
            "prompt_cache_hit_tokens": 512,
            "prompt_cache_miss_tokens": read - 512,
        }
        return self.completion(request, reply, usage, reasoning_content=f"Hm, {self.issue()}.")

    def down(self):
        return self.error(503, "Server overloaded.")

    def rate_limited(self, seconds):
        return self.error(429, "Rate limit reached.", {"Retry-After": str(seconds)})

    def out_of_credit(self):
        return self.error(402, "Insufficient Balance", type="unknown_error", code="invalid_request_error")

    def wrong_key(self):
        return self.error(401, "Authentication Fails.", type="authentication_error")


class Kimi(DeepSeek):
    provider, name = "moonshotai", "kimi-k2.5"

    def check(self, request):
        Provider.check(self, request)
        require(
            all(m.get("reasoning_content") for m in replies_in(request) if m.get("tool_calls")),
            "thinking is enabled but reasoning_content is missing in assistant tool call message",
        )

    def respond(self, request, reply):
        usage = {"prompt_tokens": size(request.body), "cached_tokens": 512}
        body = self.completion(request, reply, usage, reasoning_content=f"Hm, {self.issue()}.")
        for call in calls_in(body):
            call["id"] = f"functions.{call['function']['name']}:{next(self._ids)}"
        return body

    def out_of_credit(self):
        return self.error(429, "Your account is suspended.", type="exceeded_current_quota_error")


PROVIDERS = (OpenAI, Anthropic, OpenRouter, Gemini, DeepSeek, Kimi)
