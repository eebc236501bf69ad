"""Why work waits for a model or for memory, in words."""

from kingclaw.lib.words import Words
from kingclaw.present.problems import begun
from proto.outages import KINDS, MEMORY_DOWN
from proto.problems import Problem


def why(problem: Problem, words: Words) -> str:
    if problem.kind not in KINDS:  # from a later release
        return begun(problem, words)
    return words(f"outage.{problem.kind}", **problem.details | {"subject": problem.subject})


def state(problem: Problem, words: Words) -> str:
    return words("status.waits_for_memory" if problem.kind == MEMORY_DOWN else "status.waits_for_model")


def work_waits(problem: Problem, words: Words) -> str:
    return words("outage.work_waits", why=why(problem, words))


def answer_waits(problem: Problem, words: Words) -> str:
    return words("outage.answer_waits", why=why(problem, words))
