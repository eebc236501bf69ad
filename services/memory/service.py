"""Wires the memory service: its requests, the recorder, the projection and the embeddings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from kingclaw.company.company import Company
from kingclaw.errors import KingClawError
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.link import Link
from kingclaw.platform.log.projection import project
from kingclaw.platform.loop import repeating
from kingclaw.platform.settings import Settings
from kingclaw.views.staff import following_roles, refresh_roles, with_current_roles
from proto import memory as m
from proto import subjects
from services.memory.consolidation import Consolidation
from services.memory.embedding import embedder_for
from services.memory.handlers import MemoryHandlers
from services.memory.projection import MEMORY
from services.memory.reader import Reader
from services.memory.recorder import Recorder
from services.memory.search.searcher import Searcher
from services.memory.standing_rules import StandingRules
from services.memory.writer import Writer


@asynccontextmanager
async def memory_service(
    link: Link, company: Company, settings: Settings, *, private: bool = False
) -> AsyncIterator[None]:
    """A `private` service answers only this process, and embeds only when it is searched or asked to."""
    log, writer = link.log, Writer(link.log)
    embedder = embedder_for(company.config.embedding, settings)
    searcher, consolidation = Searcher(log.database, embedder), Consolidation(log, company, writer)
    recorder = Recorder(log, company, writer, consolidation)
    recording = recorder.consumer()
    reader = Reader(log, company, searcher, writer)
    rules = StandingRules(log, company, writer)
    handlers = MemoryHandlers(log, company, writer, consolidation, recording, searcher, rules)

    async def search(request: m.Find) -> m.Found:
        if private:
            await handlers.embed_briefly()
        return await reader.search(request)

    async def recall(request: m.Recall) -> m.Page:
        if request.agent not in company.roles:  # every task asks, so only one of a newcomer costs a query
            await refresh_roles(log, company)
        return await reader.recall(request)

    endpoints = [
        Endpoint(subjects.MEMORY_SEARCH, m.Search, search),
        Endpoint(subjects.MEMORY_GET, m.Get, reader.get),
        Endpoint(subjects.MEMORY_WRITE, m.Write, handlers.write),
        Endpoint(subjects.MEMORY_DRAFT_RULE, m.DraftRule, handlers.draft_rule),
        Endpoint(subjects.MEMORY_CONSOLIDATE, m.Consolidate, handlers.material),
        Endpoint(subjects.MEMORY_BACKLOG, m.Backlog, handlers.backlog),
        Endpoint(subjects.MEMORY_EMBED, m.Embed, handlers.embed),
        Endpoint(subjects.REMEMBER, m.Remember, handlers.remember),
        Endpoint(subjects.SAVE_RULE, m.SaveRule, rules.save),
        Endpoint(subjects.FIND, m.Find, search),
    ]
    endpoints = [
        *with_current_roles(endpoints, log, company),
        Endpoint(subjects.MEMORY_RECALL, m.Recall, recall),
    ]
    async with following_roles(link, company), AsyncExitStack() as stack:
        if embedder:
            stack.push_async_callback(embedder.close)
        stack.push_async_callback(handlers.close)
        await project(log, MEMORY)
        await recorder.seed_profile()
        await stack.enter_async_context(recording.running(link.bus, rest=0.25))
        if private:
            await stack.enter_async_context(link.bus.serve_privately(endpoints))
        else:
            await stack.enter_async_context(repeating(MEMORY.name, lambda: project(log, MEMORY)))
            await stack.enter_async_context(repeating("embed", handlers.embed_all))
            await stack.enter_async_context(
                link.bus.serve(subjects.MEMORY_SERVICE, "Memory and search", endpoints)
            )
        yield
        with suppress(KingClawError, TimeoutError):
            await asyncio.wait_for(recording.catch_up(), 10)
