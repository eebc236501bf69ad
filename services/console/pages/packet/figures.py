"""From a figure that he taps, back to the result that it came from."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlencode

from markupsafe import Markup

from kingclaw.errors import NotFound
from kingclaw.lib.figures.facts import Fact, fact_of
from kingclaw.lib.figures.material import UNSUPPORTED
from kingclaw.lib.words import Words
from kingclaw.present.excerpts import Excerpt, excerpt, leaf_at
from kingclaw.present.figures import corrected, texts_of
from kingclaw.present.sources import meaning
from kingclaw.present.tracing import Traced, Tracer, disputes_of, sources_by_text, works_of
from kingclaw.sdk.console import PageContext, View
from kingclaw.views.dossier import Dossier
from kingclaw.views.results import Result, read_results
from proto.ids import flow_of
from proto.views import Task
from proto.work import Packet
from services.console.markup import linked
from services.console.pages.packet.reading import origin_of, read_request

_LINK = Markup('<a class="figure {}" href="/approvals/{}/figures/{}?{}" data-sheet>{}{}</a>')
_ASIDE = Markup('<span class="unseen"> ({})</span>')
_MOST_TERMS = 12


class Source(NamedTuple):
    fact: Fact
    meaning: str
    task: Task | None
    result: Result | None
    excerpt: Excerpt | None
    terms: list["Source"]  # of its formula


def linker(approval: str, words: Words) -> Callable[[str], Markup]:
    def show(text: str) -> Markup:
        pieces, done = [], 0
        for start, end, trace in text.figures if isinstance(text, Traced) else ():
            query = urlencode({"at" if trace.standing == "measured" else "figure": trace.name})
            is_doubted = trace.standing in ("unchecked", "disputed")
            aside = _ASIDE.format(words(f"figure_source.{trace.standing}")) if is_doubted else ""
            link = _LINK.format(trace.standing, approval, trace.work, query, text[start:end], aside)
            pieces += [linked(text[done:start]), link]
            done = end
        return Markup().join([*pieces, linked(text[done:])])

    return show


async def source(context: PageContext) -> View:
    packet, dossier, position = await read_request(context)
    number, works, words = int(context.path["work"]), works_of(packet), context.words
    if number >= len(works):
        raise NotFound("the packet has no such section")
    work, figure = works[number], context.query.get("figure", "")
    if figure:
        facts, doubted = sources_by_text(work).get(figure, []), figure in texts_of([work], UNSUPPORTED)
    else:
        facts, doubted = _measured(context, packet, number, dossier, position), False
    if not (facts or doubted):
        raise NotFound("the packet has no such figure")
    tracing = _Tracing(context)
    return View(
        "source.html",
        approval=context.path["id"],
        figure=figure or facts[0].shown,
        doubted=doubted,
        disputes=[corrected(each, words) for each in disputes_of(work, figure)] if doubted else [],
        times=Tracer(packet, context.company).times_written(number, figure) if figure else 1,
        sources=[await tracing.source(fact) for fact in facts],
        live=False,
    )


def _measured(
    context: PageContext, packet: Packet, number: int, dossier: Dossier, position: int
) -> list[Fact]:
    if number >= len(packet.sections) or not (origin := origin_of(packet, number, dossier, position)):
        return []
    vocabulary = context.company.vocabulary
    leaf = leaf_at(works_of(packet)[number], context.query.get("at", ""), vocabulary)
    return [fact_of(leaf, origin, vocabulary)] if leaf and not isinstance(leaf.value, str) else []


class _Tracing:
    """It reads a task's results once, however many terms they gave."""

    def __init__(self, context: PageContext) -> None:
        self._context = context
        self._results: dict[str, list[Result]] = {}
        self._tasks: dict[str, list[Task]] = {}

    async def source(self, fact: Fact) -> Source:
        company, result = self._context.company, await self._result(fact)
        found = excerpt(result.content, fact, company.vocabulary) if result and fact.address else None
        terms = [await self.source(term) for term in fact.inputs[:_MOST_TERMS]]
        return Source(fact, meaning(fact, company.words), await self._task(fact), result, found, terms)

    async def _result(self, fact: Fact) -> Result | None:
        if fact.event and fact.task not in self._results:
            self._results[fact.task] = await read_results(self._context.log, fact.task)
        return next((each for each in self._results.get(fact.task, ()) if each.event == fact.event), None)

    async def _task(self, fact: Fact) -> Task | None:
        if (flow := flow_of(fact.task)) not in self._tasks:
            try:
                self._tasks[flow] = await self._context.client.tasks(flow=flow)
            except NotFound:
                return None
        return next((each for each in self._tasks[flow] if each.id == fact.task), None)
