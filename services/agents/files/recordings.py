"""Transcribes a task's recordings before it starts. Each call follows an intent, and is booked like any."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from kingclaw.company.speech import SpeechEndpoint, speech_endpoint
from kingclaw.errors import BadInput, NotFound
from kingclaw.lib.documents import Refused
from kingclaw.lib.documents.audio import seconds_of
from kingclaw.platform.backoff import Backoff
from kingclaw.sdk import ToolContext
from kingclaw.views.files import transcription_of
from proto import task_events as te
from proto.events import Body
from proto.plan import CHAT, SPOKEN, FileRef
from services.agents.files.opening import is_recording
from services.agents.model import speech
from services.agents.model.client import ModelClient
from services.agents.model.errors import ModelError
from services.agents.model.traditional import to_traditional
from services.agents.state import TaskState

_LONGEST_WAIT = 10.0  # he is waiting for an answer, and can type instead


class Transcriber(NamedTuple):
    context: ToolContext
    state: TaskState
    client: ModelClient
    reserve: Callable[[te.ModelRequested], Awaitable[None]]  # commits the intent
    record: Callable[[Body], None]
    rest: Callable[[float], Awaitable[None]]

    def is_his(self, file: FileRef) -> bool:
        is_turn = self.context.flow.plan.order == CHAT and not self.context.assignment.asked_by
        return is_turn and file.source == SPOKEN

    async def hear(self, file: FileRef) -> str | None:
        """The key of the reason, if it is a recording and its words cannot be had."""
        log = self.context.log
        if file.hash in self.state.transcribed:
            return None
        try:
            [content] = await log.blobs([file.hash])
            if not is_recording(file, content):
                return None
            if not self.is_his(file) and await transcription_of(log, file.hash):
                return None
            seconds = seconds_of(content)
            endpoint = speech_endpoint(self.context.company, self.context.settings)
        except NotFound:  # the brief says that it has expired
            return None
        except BadInput as error:
            return error.reason if isinstance(error, Refused) else "no_speech"
        if endpoint is None or self.context.flow.rehearsal:
            return "no_speech"
        return await self._transcribe(endpoint, file, content, seconds)

    async def _transcribe(
        self, endpoint: SpeechEndpoint, file: FileRef, content: bytes, seconds: float
    ) -> str | None:
        model, limits = endpoint.model, self.context.company.limits
        await self.client.connect(model)
        for tries in range(self.state.unanswered_intents + 1, limits.model_attempts + 1):
            await self.reserve(te.ModelRequested(model.name, speech.usage_of(endpoint, seconds)))
            try:
                reply = await speech.transcribe(self.client, endpoint, content, seconds, limits.model_seconds)
            except ModelError as error:
                self.record(speech.failed(error))
                if not error.retry or error.billed or tries == limits.model_attempts:
                    return _reason_of(error)
                wait = error.wait or Backoff(limits.retry_seconds, _LONGEST_WAIT).after(tries)
                await self.rest(min(wait, _LONGEST_WAIT))
            else:
                self.record(reply.booked)
                return self._heard(file, reply.text)
        return "unheard"

    def _heard(self, file: FileRef, text: str) -> str | None:
        if not text:
            return "silent"
        if self.context.company.config.language == "zh-TW":  # Mandarin often comes back in Simplified
            text = to_traditional(text)
        text = self.context.log.secrets.blank(text)
        his, others = (text, "") if self.is_his(file) else ("", text)
        self.record(te.Transcribed(file.name, file.hash, his, others))
        return None


def _reason_of(error: ModelError) -> str:
    if error.code in ("key", "quota"):
        return f"speech_{error.code}"
    return "no_speech" if error.status in (404, 405, 501) else "unheard"
