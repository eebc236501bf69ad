"""`kingclaw status`."""

from msgspec.structs import asdict

from kingclaw.cli.approvals import approval_table
from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.flows import flow_table
from kingclaw.cli.outcome import show_unsettled
from kingclaw.cli.runtime import Json
from kingclaw.cli.teams import show_problems
from kingclaw.platform.console_address import running_console
from kingclaw.present.costs import held
from kingclaw.present.job_health import lines as job_lines
from kingclaw.present.outages import work_waits
from kingclaw.present.problems import lines as problem_lines


async def status(json: Json = False) -> None:
    """Say whether the company is up, what is under way, and what waits for you."""
    async with command_scope(json) as scope:
        terminal, log, roles = scope.terminal, scope.link.log, [*scope.company.roles]
        words = terminal.words
        now, unserved = await scope.client.status(), await scope.unserved(roles)
        up, flows, approvals, unsettled = now.up, now.flows, now.approvals, now.unsettled
        rows = await log.database.query("SELECT consumer, stream, error FROM parked ORDER BY position")
        parked = [dict(zip(("consumer", "stream", "error"), row, strict=True)) for row in rows]

        state = {"serving": len(roles) - len(unserved), "roles": len(roles), "command": terminal.command}
        wrong, faults, untold = now.problems, now.job_faults, now.waits
        how = "problems.up" if wrong or untold else "jobs.up" if faults else "terminal.up"
        terminal.heading(words(how if up else "terminal.down", **state))
        for line in problem_lines(wrong, scope.company):
            terminal.line(line, "red")
        for problem in untold:
            terminal.line(work_waits(problem, words), "yellow")
        for line in job_lines(faults, scope.company):
            terminal.line(line, "yellow")
        if now.paused_by_him:
            terminal.line(words("terminal.paused", command=terminal.command), "yellow")
        for hold in {hold.budget: hold for hold in now.held}.values():
            terminal.line(held(hold, scope.company), "yellow")
            terminal.line(words("terminal.raise_budget", command=terminal.command), "yellow")
        if up and unserved:
            terminal.line(words("terminal.not_served", roles=", ".join(unserved)), "yellow")
        if console := await running_console(log.database):
            terminal.line(words("sign_in.at", url=console.url, command=terminal.command))
        terminal.heading(f"\n{words('terminal.open_flows')}")
        flow_table(terminal, flows)
        terminal.heading(f"\n{words('terminal.pending')}")
        approval_table(terminal, approvals)
        show_unsettled(terminal, unsettled)
        if parked:
            terminal.heading(f"\n{words('terminal.parked')}")
            terminal.line("\n".join("  ".join(row) for row in rows), "red")
        problems = show_problems(terminal)
        terminal.value(
            {
                "up": up,
                "paused": now.paused,
                "held": now.held,
                "home": str(scope.settings.home),
                "roles": [role for role in roles if role not in unserved],
                "events": await log.head(),
                "flows": flows,
                "approvals": approvals,
                "unsettled": unsettled,
                "parked": parked,
                "problems": problems,
                "open_problems": [{**asdict(each.problem), "since": each.since} for each in wrong],
                "job_faults": faults,
                "console": console.url if console else None,
            }
        )
