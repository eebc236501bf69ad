"""What a team can add to jobs: alerts that its code checks, and guards on work that must go on."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.orders import AD_HOC
from kingclaw.company.teams import Extension
from kingclaw.errors import BadInput
from kingclaw.lib.words import Words
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings
from proto.cron import Alert


@dataclass(frozen=True)
class Guard(Extension):
    """Protects the jobs and flows of the order `name`, when `why` gives a reason for their parameters.

    Such a job cannot be edited, paused or removed, and a role can only propose to cancel such a flow.
    The reason is shown to him, so it says what to do instead.
    """

    why: Callable[[Mapping[str, str], EventLog, Company], Awaitable[str | None]]


@dataclass(frozen=True)
class AlertKind(Extension):
    """Jobs that have no times and no runs. The team reads them with `open_alerts`, checks them and tells him.

    `clean` gives a subject's one spelling, or raises BadInput. An event of the type `met` ends the job that
    its field `job` names. In a conversation `look` comes first: it may complete the subject, and gives a
    line on how that stands now.
    """

    NAMESPACE = "kind of alert"
    clean: Callable[[str], str]
    title: Callable[[Alert, Words], str]
    met: str
    look: Callable[[Alert, EventLog, Company, Settings], Awaitable[tuple[Alert, str]]]


async def why_guarded(
    order: str | None, params: Mapping[str, str], log: EventLog, company: Company
) -> str | None:
    for guard in company.teams.every(Guard, even_off=True):
        if guard.name == order and (reason := await guard.why(params, log, company)):
            return reason
    return None


def may_have_lost_its_guard(order: str | None, company: Company) -> bool:
    return bool(order and company.teams.broken and order not in (*company.orders, *AD_HOC))


def read_alert(alert: Alert, company: Company) -> tuple[Alert, AlertKind]:
    """With the kind that it names, or else the first."""
    words, levels = company.words, [level for level in (alert.below, alert.above) if level is not None]
    if len(levels) != 1:
        raise BadInput(words("alert.one_level"))
    if not (levels[0].is_finite() and -12 <= levels[0].adjusted() < 12 and levels[0] > 0):
        raise BadInput(words("alert.bad_level"))
    kinds = (kind for kind in company.teams.every(AlertKind) if alert.kind in ("", kind.name))
    if (kind := next(kinds, None)) is None:
        raise BadInput(words("alert.no_team"))
    return replace(alert, kind=kind.name), kind
