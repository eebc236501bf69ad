"""The state of the whole company, read when Prometheus asks. No query scans the log."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from prometheus_client.core import GaugeMetricFamily

from kingclaw.company.company import Company
from kingclaw.company.streams import Reaction
from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.monitor.gauges import gauge, gauges
from kingclaw.views.actions import in_trouble
from kingclaw.views.company import is_paused
from proto.budgets import MICRO, MONTH
from proto.problems import DISK_FULL, DISK_LOW
from proto.views import OPEN

_TASK_STATES = ("queued", "running", "waiting", "held")
_TASKS = """
    SELECT role,
           CASE WHEN waiting THEN 'waiting' WHEN paused OR held_until > now() THEN 'held'
                WHEN until > now() THEN 'running' ELSE 'queued' END,
           count(*), extract(epoch FROM now() - (SELECT at FROM events WHERE position = min(leases.position)))
    FROM leases GROUP BY 1, 2"""
_FLOWS = "SELECT status, count(*) FROM flow_views WHERE status = ANY(%s) GROUP BY status"
_APPROVALS = """
    SELECT count(*), extract(epoch FROM now() - min((approval ->> 'requested_at')::timestamptz))
    FROM flow_views, json_array_elements(view -> 'approvals') AS approval
    WHERE status = ANY(%s) AND approval ->> 'status' = 'pending'"""
_MONTH = "SELECT coalesce(max(micro_usd), 0) FROM accounts WHERE budget = %s AND period = %s"
_CONSUMERS = """
    SELECT name, (SELECT coalesce(max(position), 0) FROM events) - position,
           extract(epoch FROM now() - (SELECT at FROM events WHERE position = consumers.position + 1)),
           (SELECT count(*) FROM parked WHERE consumer = name)
    FROM consumers"""


def _of_teams_off(company: Company) -> set[str]:
    """Their consumers keep their places until they are on again, and that is no lag."""
    teams = company.teams
    reactions = {r.name for r in teams.every(Reaction, even_off=True)} - {
        r.name for r in teams.every(Reaction)
    }
    return {f"reaction-{name}" for name in reactions} | {f"discord-{team}" for team in teams.off}


async def of_company(log: EventLog, company: Company) -> list[GaugeMetricFamily]:
    query = log.database.query
    flows: dict[str, int] = dict(await query(_FLOWS, [[*OPEN]]))
    tasks = {(role, state): (0, 0) for role in company.roles for state in _TASK_STATES}
    tasks |= {(role, state): (count, age) for role, state, count, age in await query(_TASKS)}
    [(pending, oldest)] = await query(_APPROVALS, [[*OPEN]])
    [(spent,)] = await query(_MONTH, [MONTH, f"{company.today:%Y-%m}"])
    waiting = _of_teams_off(company)
    consumers = [row for row in await query(_CONSUMERS) if row[0] not in waiting]
    [(stored,)] = await query("SELECT pg_database_size(current_database())")
    problems = Counter[tuple[str, ...]](
        {(DISK_LOW,): 0, (DISK_FULL,): 0}
    )  # so that the gauge is never absent
    problems.update((each.problem.kind,) for each in await open_problems(log))

    def by_consumer(name: str, meaning: str, column: int) -> GaugeMetricFamily:
        return gauges(name, meaning, ["consumer"], {(row[0],): row[column] for row in consumers})

    return [
        gauge("paused", "1 while the company is paused.", await is_paused(log)),
        gauges("problems_open", "Problems that the chairman has been told of.", ["kind"], problems),
        gauges("flows_open", "Flows that have not ended.", ["status"], {(s,): flows.get(s) for s in OPEN}),
        gauges(
            "tasks_open",
            "Tasks that have not ended.",
            ["role", "state"],
            {key: count for key, (count, _) in tasks.items()},
        ),
        gauges(
            "task_queue_age_seconds",
            "The age of the oldest task that no replica holds.",
            ["role"],
            {(role,): age for (role, state), (_, age) in tasks.items() if state == "queued"},
        ),
        gauge("database_bytes", "The size of the database, without its write-ahead log.", stored),
        gauge("month_cost_usd", "What the budgets have booked this month.", spent / MICRO),
        gauge(
            "actions_unsettled",
            "Actions that failed or whose outcome is unknown.",
            len(await in_trouble(log)),
        ),
        gauge("approvals_pending", "Approvals that wait for the chairman.", pending),
        gauge("approval_age_seconds", "The age of the oldest pending approval.", oldest),
        by_consumer("consumer_lag_events", "Events past a consumer's saved position.", 1),
        by_consumer("consumer_lag_seconds", "The age of the first event past that position.", 2),
        by_consumer("consumer_parked_streams", "Streams held up by an event that could not be handled.", 3),
    ]


def of_schedule(next_runs: Iterable[datetime | None], now: datetime) -> list[GaugeMetricFamily]:
    late = max([0, *((now - run).total_seconds() for run in next_runs if run)])
    return [gauge("cron_lateness_seconds", "How long the most overdue job has been due.", late)]


async def of_discord(log: EventLog, connected: bool) -> list[GaugeMetricFamily]:
    [(due,)] = await log.database.query(
        # What quiet hours hold is not late.
        "SELECT count(*) FROM discord_posts WHERE shown < revision AND NOT (held AND can_wait)"
    )
    return [
        gauge("discord_connected", "1 on the bridge that is active and has its gateway.", connected),
        gauge("discord_backlog_posts", "Posts and edits that Discord has yet to take.", due),
    ]
