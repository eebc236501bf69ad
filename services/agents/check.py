"""The smallest of requests, which shows whether a model is up."""

from dataclasses import replace

from kingclaw.company.models import ModelEndpoint
from kingclaw.views.transcript import Prompt
from proto.base import Strict
from proto.task_events import ModelReplied
from proto.work import Usage
from services.agents.schema import function

OUTPUT_TOKENS = 256
SECONDS = 30.0


class _Ping(Strict, frozen=True):
    pass


PROMPT = Prompt("This is a test.", [function("ping", "Shows that you are up.", _Ping)], ["Call ping."])


def cheaply(model: ModelEndpoint) -> ModelEndpoint:
    return replace(model, max_output_tokens=OUTPUT_TOKENS, reasoning_effort=None)


def passed(model: ModelEndpoint, usage: Usage, seconds: float) -> ModelReplied:
    return ModelReplied("", (), model.api, [], usage, seconds, endpoint=model.label, check=True)
