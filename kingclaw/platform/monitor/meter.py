"""Counts what this process commits, and logs the milestones. No label takes a value that a model wrote."""

from collections.abc import Collection, Sequence
from typing import get_args

import structlog
from prometheus_client import CollectorRegistry, Counter, Histogram

from kingclaw.platform.log.store import NewEvent
from proto import flow_events as fe
from proto import task_events as te
from proto.budgets import MICRO
from proto.work import Usage

_CALL_SECONDS = (1, 2.5, 5, 10, 20, 40, 80, 160, 300)
_MILESTONES = (
    "flow.",
    "approval.",
    "action.",
    "job.",
    "task.started",
    "task.held",
    "task.completed",
    "task.failed",
)

logger = structlog.get_logger()


class Meter:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"kingclaw_{name}", meaning, labels, registry=registry)

        self._events = counter("events", "Events committed.")
        self._flows = counter("flows_ended", "Flows that ended.", "status")
        self._tasks = counter("tasks_ended", "Tasks that ended.", "role", "status")
        self._model_calls = counter("model_calls", "Model calls.", "role", "outcome")
        self._tool_calls = counter("tool_calls", "Tool calls.", "role", "outcome")
        self._tokens = counter("model_tokens", "Tokens; input leaves out the cached.", "role", "kind")
        self._cost = counter("model_cost_usd", "The cost of calls whose model has a known price.", "role")
        self._seconds = Histogram(
            "kingclaw_model_call_duration_seconds",
            "How long model calls took.",
            ["role"],
            buckets=_CALL_SECONDS,
            registry=registry,
        )

    def expect(self, roles: Collection[str], *, flows: bool) -> None:
        """Start series at 0. Prometheus would not count a first value as an increase."""
        for status in get_args(fe.EndStatus) if flows else ():
            self._flows.labels(status)
        for role in roles:
            self._seconds.labels(role)
            self._count_usage(role, Usage())
            for status in ("completed", "failed"):
                self._tasks.labels(role, status)
            for outcome in ("ok", "error"):
                self._tool_calls.labels(role, outcome)
            for outcome in ("ok", "model", "key", "quota", "context", "timeout"):
                self._model_calls.labels(role, outcome)

    def observe(self, events: Sequence[NewEvent], stream: str, flow: str | None, actor: str) -> None:
        self._events.inc(len(events))
        for event in events:
            match body := event.body:
                case te.ModelReplied() | te.ModelFailed():
                    outcome = body.code if isinstance(body, te.ModelFailed) else "ok"
                    self._model_calls.labels(actor, outcome).inc()
                    self._seconds.labels(actor).observe(body.seconds)
                    self._count_usage(actor, body.usage)
                case te.ToolReturned():
                    self._tool_calls.labels(actor, "ok" if body.error is None else "error").inc()
                case te.TaskCompleted():
                    self._tasks.labels(actor, "completed").inc()
                case te.TaskFailed():
                    self._tasks.labels(actor, "failed").inc()
                case fe.FlowEnded():
                    self._flows.labels(body.status).inc()
            if body.TYPE.startswith(_MILESTONES):
                logger.info(body.TYPE, stream=stream, flow=flow, actor=actor)

    def _count_usage(self, role: str, usage: Usage) -> None:
        self._cost.labels(role).inc(max(usage.micro_usd, 0) / MICRO)
        fresh = usage.input_tokens - usage.cached_tokens
        for kind, tokens in (
            ("input", fresh),
            ("cached", usage.cached_tokens),
            ("output", usage.output_tokens),
        ):
            self._tokens.labels(role, kind).inc(max(tokens, 0))  # the figures are the provider's
