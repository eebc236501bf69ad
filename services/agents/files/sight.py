"""What a running task sees: its files at the start, its pictures at each call, and what he is told if not."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from kingclaw.company.models import CONTEXT_TOKENS, ModelEndpoint
from kingclaw.errors import KingClawError, NotFound
from kingclaw.sdk import ToolContext
from kingclaw.views.dossier import Dossier
from kingclaw.views.transcript import Prompt
from proto import task_events as te
from proto.attachments import PICTURES_UNSEEN, attachments_of, pictures_among
from proto.events import Body
from services.agents.files import showing
from services.agents.files.recordings import Transcriber
from services.agents.files.unread import Unread
from services.agents.files.work import work_pictures
from services.agents.model.errors import ModelError
from services.agents.state import TaskState


class Sight:
    def __init__(
        self,
        context: Callable[[], ToolContext],  # its assignment changes once his voice notes are heard
        dossier: Dossier,
        state: TaskState,
        models: Callable[[], Awaitable[list[ModelEndpoint]]],  # the one that the task is on comes first
    ) -> None:
        self._context = context
        self._dossier = dossier
        self._state = state
        self._models = models
        self._images: dict[str, bytes] = {}

    def sees(self, model: ModelEndpoint) -> bool:
        return model.sees and model.label not in self._state.blind

    async def read_files(
        self, transcriber: Transcriber, commit: Callable[[], Awaitable[None]]
    ) -> showing.Shown:
        context = self._context()
        if self._state.started or context.assignment.kind == "call":
            return showing.Shown()
        files, of_work = await showing.attached(context), work_pictures(context, self._dossier)
        if not files and not of_work:
            return showing.Shown()
        unheard = {file: await transcriber.hear(file) for file in files}
        await commit()  # what was heard is read from the log
        tokens, sees = CONTEXT_TOKENS, True
        with suppress(KingClawError):  # the first call then fails the task with it
            models = await self._models()
            tokens, sees = models[0].context_tokens, any(map(self.sees, models))
        with_pictures = showing.needs_pictures(self._dossier, context.assignment)
        shown = showing.Showing(context, tokens, sees, with_pictures)
        await shown.add_work(of_work)  # first, since that is what a review is of
        return await shown.of(unheard, [*filter(transcriber.is_his, files)])

    def unread(self, files: list[tuple[str, str]]) -> Unread:
        context = self._context()
        return Unread(files, self._dossier, context.assignment, context.company.words)

    async def with_images(self, prompt: Prompt, model: ModelEndpoint) -> Prompt:
        wanted = [picture.hash for picture in self._state.pictures] if self.sees(model) else []
        for digest in {*wanted} - self._images.keys():
            with suppress(NotFound):  # it was erased, with the words that were set on it
                [self._images[digest]] = await self._context().log.blobs([digest])
        return prompt._replace(images={each: self._images[each] for each in wanted if each in self._images})

    def is_refusal(self, error: ModelError, model: ModelEndpoint) -> bool:
        return error.is_about_pictures and bool(self._state.pictures) and self.sees(model)

    async def after_refusal(self, prompt: Prompt) -> list[Body]:
        """Another model that sees takes over. With none, he is told, and the task goes on if it can."""
        state = self._state
        if any(map(self.sees, await self._models())):
            return []
        unseen = self.unread([(picture.file, showing.BLIND) for picture in state.pictures])
        has_work = work_pictures(self._context(), self._dossier)
        has_more = state.turns or state.heard or has_work or showing.has_words(prompt.texts)
        return ([] if has_more else unseen.ending(state.usage)) or unseen.notice()

    async def with_unseen(self, done: te.TaskCompleted) -> te.TaskCompleted:
        """Names the pictures that were made, or judged, by a model that was not shown them."""
        context = self._context()
        if context.assignment.kind == "review":
            due = work_pictures(context, self._dossier)
        else:
            due = pictures_among(attachments_of(done.output)) if self._state.turns else []
        if not due:
            return done
        used = [model for model in await self._models() if model.label == self._state.endpoint]
        shown = [*self._state.pictures, *(p for each in self._state.returned for p in each.pictures)]
        seen = {picture.file for picture in shown} if any(map(self.sees, used)) else set()
        unseen = [file.name for file in due if file.name not in seen]
        return replace(done, output=done.output | {PICTURES_UNSEEN: unseen}) if unseen else done
