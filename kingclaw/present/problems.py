"""The company's problems, in words. A kind has `problem.KIND` and `problem.KIND_over`."""

from collections.abc import Iterable
from contextlib import suppress

from kingclaw.company.company import Company
from kingclaw.lib.words import Words
from kingclaw.platform.log.problems import OpenProblem
from proto.problems import Problem


def begun(problem: Problem, words: Words) -> str:
    return _said(problem, "", words)


def over(problem: Problem, words: Words) -> str:
    return _said(problem, "_over", words)


def lines(problems: Iterable[OpenProblem], company: Company) -> list[str]:
    words = company.words
    return [
        words("problems.line", text=begun(each.problem, words), since=company.moment(each.since))
        for each in problems
    ]


def _said(problem: Problem, ending: str, words: Words) -> str:
    with suppress(KeyError):  # a kind or a detail from another release, or from a team that is gone
        return words(f"problem.{problem.kind}{ending}", **problem.details | {"subject": problem.subject})
    about = [problem.kind, problem.subject, *([] if ending else problem.details.values())]
    return words(f"problems.other{ending}", about=" · ".join(filter(None, about)))
