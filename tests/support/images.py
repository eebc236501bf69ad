"""OpenAI's image endpoint at the wire. What it takes and gives is read from the SDK's own types."""

import base64
import io
from collections import deque
from typing import Literal, NamedTuple, get_args, get_origin, get_type_hints

from aiohttp import web


class ImageRequest(NamedTuple):
    path: str
    fields: dict
    sources: list


def refusal(status, message, code=None, kind="invalid_request_error"):
    return web.json_response({"error": {"message": message, "type": kind, "code": code}}, status=status)


def _choices(hint):
    """The fixed values that a parameter's type lists."""
    return (
        [*get_args(hint)] if get_origin(hint) is Literal else [c for a in get_args(hint) for c in _choices(a)]
    )


def _fault(request):
    from openai.types.image_edit_params import ImageEditParamsNonStreaming
    from openai.types.image_generate_params import ImageGenerateParamsNonStreaming

    is_edit = request.path == "edits"
    hints = get_type_hints(ImageEditParamsNonStreaming if is_edit else ImageGenerateParamsNonStreaming)
    for name, value in request.fields.items():
        if name not in hints or (name == "response_format" and "gpt-image" in request.fields["model"]):
            return f"Unknown parameter: '{name}'."
        if name != "model" and _choices(hints[name]) and value not in _choices(hints[name]):
            return f"Invalid value: '{value}'."
    if not request.fields.get("prompt") or is_edit != bool(request.sources):
        return "Missing required parameter."
    return None


def _plain(request):
    from PIL import Image

    size = [*map(int, request.fields["size"].split("x"))]
    Image.new("RGB", size, "tan").save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


class ImageEndpoint:
    """A reply is an image's bytes, a raw `web.Response`, or an async function that gives either."""

    def __init__(self):
        self.requests = []
        self._replies = deque()

    def script(self, *replies):
        self._replies.extend(replies)

    def routes(self):
        return [web.post("/v1/images/{path:generations|edits}", self._answer)]

    async def _answer(self, http):
        from openai.types import ImagesResponse

        fields, sources = {}, []
        for name, value in (
            await (http.json() if http.content_type.endswith("json") else http.post())
        ).items():
            if name in ("image", "image[]"):
                with value.file:
                    sources.append(value.file.read())
            else:
                fields[name] = value
        self.requests.append(request := ImageRequest(http.match_info["path"], fields, sources))
        if fault := _fault(request):
            return refusal(400, fault)
        reply = self._replies.popleft() if self._replies else _plain(request)
        reply = await reply(request) if callable(reply) else reply
        if not isinstance(reply, bytes):
            return reply
        details = {"text_tokens": 100, "image_tokens": 1000 * len(sources)}
        read = sum(details.values())
        usage = {"input_tokens": read, "input_tokens_details": details, "output_tokens": 1500}
        body = {
            "created": 1,
            "data": [{"b64_json": base64.b64encode(reply).decode()}],
            "usage": usage | {"total_tokens": read + 1500},
        }
        return web.json_response(ImagesResponse.model_validate(body).to_dict())
