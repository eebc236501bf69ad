"""The Chat Completions format."""

from typing import Any

from kingclaw.company.models import ModelEndpoint
from kingclaw.views.transcript import Prompt
from proto import task_events as te
from services.agents.model.errors import ModelError, cut_short, refused, server_error
from services.agents.model.reply import CallReader, History, ModelReply, echo

_PLAIN = {"role", "content", "tool_calls", "id", "type", "function"}
USAGE_KEYS = ("prompt_tokens", "completion_tokens")


def request(model: ModelEndpoint, prompt: Prompt, history: History) -> dict[str, Any]:
    messages = [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.brief}]
    body: dict[str, Any] = {
        "messages": [*messages, *map(_message, history)],
        "tools": [
            {"type": "function", "function": tool | {"strict": tool.get("strict", True)}}
            for tool in prompt.tools
        ],
    }
    if model.reasoning_effort:
        body["reasoning_effort"] = model.reasoning_effort
    if model.max_output_tokens:
        # Reasoning models reject the old name, and Ollama knows no other.
        new_name = model.reasoning_effort or model.at_openai
        body["max_completion_tokens" if new_name else "max_tokens"] = model.max_output_tokens
    return body


def _message(entry: te.ModelReplied | te.ToolReturned | te.TaskCorrected) -> dict[str, Any]:
    if isinstance(entry, te.ToolReturned):
        return {"role": "tool", "tool_call_id": entry.call.id, "content": entry.content}
    if isinstance(entry, te.TaskCorrected):
        return {"role": "user", "content": entry.text}
    if entry.api == "chat" and entry.raw:
        return entry.raw[0]
    # The reply was plain, or the task was moved to this API or to a fallback midway.
    calls = [{"id": call.id, "type": "function", "function": echo(call)} for call in entry.calls]
    return {"role": "assistant", "content": entry.text or None} | ({"tool_calls": calls} if calls else {})


def reply(body: dict[str, Any], history: History) -> ModelReply:
    if not body.get("choices"):
        raise ModelError("the model's reply has no choices", retry=True)
    choice = body["choices"][0]
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise server_error(None, choice.get("error"))
    if choice.get("finish_reason") in ("length", "content_filter"):
        raise cut_short(choice["finish_reason"])
    message = choice["message"]
    if message.get("refusal"):
        raise refused(message["refusal"])

    reader = CallReader(history)
    for call in message.get("tool_calls") or []:
        reader.read(call, "id", call["function"])
        call["type"] = "function"
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    # Providers keep their reasoning in keys of their own, and want them back.
    extras = {key: value for key, value in message.items() if value not in (None, [])}
    if extras.keys() <= _PLAIN and all(call.keys() <= _PLAIN for call in extras.get("tool_calls", ())):
        return ModelReply(text, reader.calls, [])  # it can be made again from the text and the calls
    return ModelReply(text, reader.calls, [extras | {"role": "assistant", "content": message.get("content")}])
