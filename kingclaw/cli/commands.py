"""The table of commands."""

from kingclaw.cli import (
    approvals,
    backup,
    budgets,
    chat,
    console,
    cron,
    data,
    discord,
    doctor,
    erase,
    flows,
    importing,
    init,
    log,
    memory,
    migrate,
    pause,
    prune,
    roles,
    schemas,
    serve,
    service,
    setup,
    skills,
    status,
    tasks,
    teams,
    work,
)
from kingclaw.cli.runtime import group

app = group(
    "A company of AI agents that one person runs.",
    setup.setup,
    work.run,
    work.spawn,
    work.send,
    work.discuss,
    chat.chat,
    pause.pause,
    pause.unpause,
    serve.up,
    serve.serve,
    init.init,
    doctor.doctor,
    status.status,
    teams.teams,
    roles.roles,
    budgets.costs,
    log.events,
    log.rebuild,
    migrate.migrate,
    backup.backup,
    backup.restore,
    erase.erase,
    prune.prune,
    schemas.schemas,
    serve.rehearsal_model,
)
tasks.app.add_typer(flows.app, name="flow")
app.add_typer(tasks.app, name="tasks")
app.add_typer(approvals.app, name="approvals")
app.add_typer(budgets.app, name="budget")
app.add_typer(console.app, name="console")
app.add_typer(cron.app, name="cron")
app.add_typer(importing.app, name="import")
app.add_typer(memory.app, name="memory")
app.add_typer(skills.app, name="skills")
app.add_typer(data.app, name="data")
app.add_typer(discord.app, name="discord")
app.add_typer(service.app, name="service")


def names() -> set[str]:
    commands = {each.name or "" for each in app.registered_commands}
    return commands | {each.name or "" for each in app.registered_groups}


teams.add_team_commands(app, names())
