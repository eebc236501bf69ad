"""A caller's side of an outage: whether it may call, and what its call tells the others."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from kingclaw.company.company import Company
from kingclaw.company.models import ModelEndpoint
from kingclaw.company.schema import Limits
from kingclaw.platform.backoff import Backoff
from kingclaw.platform.log import outages as stored
from kingclaw.platform.log.database import Database
from kingclaw.platform.log.outages import Outage
from proto import outages
from proto.problems import Problem
from services.agents.model.errors import ModelError

BRIEF_SECONDS = 120.0  # a provider that asks for no more than this is waited for, even with a fallback
LONGEST_WAIT = 86400.0


class MustWait(Exception):
    """Until one of these may be called."""

    def __init__(self, subjects: Sequence[str], problem: Problem) -> None:
        super().__init__(problem.kind)
        self.subjects, self.problem = tuple(subjects), problem


class Admission(NamedTuple):
    subject: str
    probes: Outage | None  # if it is failing, and this call is the one that finds out whether it still is


class OutageGate:
    def __init__(self, database: Database, limits: Limits, task: str = "") -> None:
        self._database = database
        self._limits = limits
        self._task = task

    async def admit(self, subjects: Sequence[str]) -> Admission:
        """To the first of these that may be called. Raises MustWait."""
        known = {each.subject: each for each in await stored.read_outages(self._database, subjects)}
        for subject in subjects:
            outage = known.get(subject)
            if outage is None or await stored.take_probe(self._database, subject, self._task):
                return Admission(subject, outage)
            if outage.brief:
                break
        raise MustWait(subjects, known[subjects[0]].problem)

    async def answered(self, admission: Admission) -> None:
        """Only a probe ends an outage: another call may have been sent before it began."""
        if admission.probes:
            await stored.end_outage(self._database, admission.subject)

    async def learned_nothing(self, admission: Admission) -> None:
        """The call failed for its own sake, so another may probe."""
        if admission.probes:
            await stored.give_up_probe(self._database, admission.subject, self._task)

    async def failed(
        self, admission: Admission, problem: Problem, asked: float | None = None, key_mark: str = ""
    ) -> None:
        limits, asked = self._limits, min(asked or 0, LONGEST_WAIT)
        failures = admission.probes.failures + 1 if admission.probes else 1
        backoff = Backoff(limits.probe_seconds, limits.probe_max_seconds, jitter=0.25).after(failures)
        passes = problem.kind not in outages.NEED_HIM
        await stored.record_failure(
            self._database,
            admission.subject,
            problem,
            wait=max(backoff, asked),
            asked=asked,
            brief=passes and 0 < asked <= BRIEF_SECONDS and failures < limits.model_attempts,
            probed=admission.probes is not None,
            key_mark=key_mark,
        )


def key_mark(model: ModelEndpoint) -> str:
    """Too short to confirm a guess at the key."""
    return hashlib.sha256(model.api_key.encode()).hexdigest()[:4]


def model_problem(model: ModelEndpoint, error: ModelError, company: Company, command: str) -> Problem:
    """By host, so that he is told once of a provider, however many of its models the company uses."""
    kind = {
        "down": outages.MODEL_DOWN,
        "rate_limited": outages.MODEL_LIMITED,
        "out_of_credit": outages.MODEL_CREDIT,
    }.get(error.kind, outages.MODEL_KEY)
    details = {"reason": error.reason, "command": command, "next_try": ""}
    if (asked := min(error.wait or 0, LONGEST_WAIT)) > BRIEF_SECONDS:
        time = company.moment(datetime.now(UTC) + timedelta(seconds=asked))
        details["next_try"] = company.words("outage.next_try", time=time)
    return Problem(kind, model.host, details)
