"""What `doctor` says of the disk, the sandbox, the clock and the company's open problems."""

from collections.abc import Iterator
from datetime import timedelta

from kingclaw.company.company import Company
from kingclaw.company.images import image_endpoint
from kingclaw.errors import BadInput
from kingclaw.local.sandbox.run import why_no_sandbox
from kingclaw.platform.disk import room_at, size
from kingclaw.platform.log.clock import TOLERANCE, DatabaseClock
from kingclaw.platform.log.problems import open_problems
from kingclaw.platform.log.store import EventLog
from kingclaw.platform.settings import Settings
from kingclaw.present.problems import lines
from kingclaw.sdk import Health
from proto.problems import DISK_FULL, DISK_LOW

Finding = tuple[str, str, Health]  # the name, detail and status of a check


def disk_findings(settings: Settings) -> Iterator[Finding]:
    """It needs no server, since on a full disk none starts."""
    if settings.database_url:
        return
    room = room_at(settings.home / "data")
    free = f"{size(room.free)} free for {settings.home}"
    if room.free < room.critical:
        yield "disk", f"{free}; work is paused under {size(room.critical)}, so free some space", "failed"
    elif room.free < room.low:
        yield "disk", f"{free}; work will pause under {size(room.critical)}", "warning"
    else:
        yield "disk", free, "ok"


async def sandbox_finding(company: Company, settings: Settings) -> Finding:
    """It only warns, since all other work goes on without a sandbox."""
    if reason := await why_no_sandbox(company, settings):
        return "commands", reason, "warning"
    config = company.config.sandbox
    where = f"a container of {config.image}" if config.container else "bubblewrap"
    limits = f"{config.memory_mib:,} MiB of memory and {config.disk_mib:,} MiB of disk"
    return "commands", f"a trial command ran in {where}; each may use {limits}", "ok"


def image_findings(company: Company, settings: Settings) -> Iterator[Finding]:
    """Images are on unless he says otherwise, so he is told where his photos and his money go."""
    try:
        if endpoint := image_endpoint(company, settings):
            model, most = endpoint.model, endpoint.table.per_task
            paid = f'a task may pay for {most}, and `model = "none"` under [images] stops that'
            yield "images", f"{model.name} at {model.host} was not called; {paid}", "ok"
    except BadInput as error:
        yield "images", str(error), "warning"


async def company_findings(log: EventLog, company: Company | None) -> list[Finding]:
    """`company` is None if its files cannot be read."""
    clock, found = DatabaseClock(log.database), list[Finding]()
    await clock.read()
    if abs(clock.own_lead) > timedelta(seconds=TOLERANCE):
        now = clock.now()
        times = f"{now + clock.own_lead:%Y-%m-%d %H:%M} UTC here, and {now:%Y-%m-%d %H:%M} on Postgres"
        found.append(("clock", f"it is {times}; set the one that is wrong", "failed"))
    # The disk was measured just now, and the log may not know yet that space was freed.
    wrong = [each for each in await open_problems(log) if each.problem.kind not in (DISK_LOW, DISK_FULL)]
    said = lines(wrong, company) if company else [each.problem.kind for each in wrong]
    return [*found, *(("problem", line, "failed") for line in said)]
