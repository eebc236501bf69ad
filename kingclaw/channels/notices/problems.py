"""What he is told of a problem: that it has begun, that it lasts, and that it is over."""

from kingclaw.channels.notices.kinds import Notice, Tone
from kingclaw.company.company import Company
from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.log.store import EventLog
from kingclaw.present.problems import begun, over
from proto.events import Event, types
from proto.problems import ProblemClosed, ProblemContinued, ProblemOpened

OF_PROBLEMS = types(ProblemOpened, ProblemContinued, ProblemClosed)


def problem_news(event: Event, company: Company) -> Notice | None:
    words = company.words
    match event.body:
        case ProblemOpened(problem=problem):
            return _news(event.position, "opened", begun(problem, words), "bad", company)
        case ProblemContinued(problem=problem):
            return _news(event.position, "continued", begun(problem, words), "warning", company)
        case ProblemClosed(problem=problem):
            return _news(event.position, "closed", over(problem, words), "good", company)
    return None


async def problems_now(log: EventLog, company: Company) -> list[Notice]:
    """For a medium that skips the history."""
    return [
        _news(each.position, "opened", begun(each.problem, company.words), "bad", company)
        for each in await open_problems(log)
    ]


def _news(position: int, stage: str, text: str, tone: Tone, company: Company) -> Notice:
    return Notice(
        key=f"problem:{position}",
        place=company.channels.routes.errors,
        title=company.words(f"problems.{stage}"),
        text=text,
        tone=tone,
        urgent=stage != "closed",
    )
