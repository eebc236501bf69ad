"""`kingclaw setup`. Each part is saved once it has been checked, so it can be left and run again."""

import typer

from kingclaw.channels.terminal import Terminal
from kingclaw.cli import service
from kingclaw.cli.command_scope import command_scope, read_company
from kingclaw.cli.questions import Questions
from kingclaw.cli.runtime import run_to_end
from kingclaw.cli.setup_model import set_up_model
from kingclaw.errors import BadInput, Unavailable
from kingclaw.local.supervisors import supervisor
from kingclaw.platform import secrets_file
from kingclaw.platform.settings import Settings, overridden, unused_keys

_LANGUAGES = {"zh-TW": "繁體中文", "en": "English"}


def setup() -> None:
    """Ask for the model, its key and Discord, check each, and save them in the home. Safe to repeat."""
    from kingclaw.cli.setup_discord import set_up_discord

    settings = Settings()
    try:
        before = secrets_file.read(settings.home)
        ask = _in_his_language(settings)
        ask.say("setup.welcome", path=settings.home / secrets_file.NAME)
        set_up_model(ask)
        set_up_discord(ask)
        _keep_running(ask, changed=secrets_file.read(settings.home) != before)
    except KeyboardInterrupt:
        print()
        raise typer.Exit(130) from None
    ask.heading("setup.done")
    ask.say("setup.next_discord" if Settings().get("DISCORD_TOKEN") else "setup.next_chat")
    if others := overridden(Settings()):
        ask.say("setup.overridden", "yellow", names=" ".join(others))
    for name in unused_keys(Settings()):
        ask.say("setup.key_set_aside", name=name)


def _in_his_language(settings: Settings) -> Questions:
    company = read_company(settings)
    ask, codes = Questions(Terminal(company, settings.command, json=False)), [*_LANGUAGES]
    chosen = codes[ask.choose("setup.language", [*_LANGUAGES.values()], codes.index(company.config.language))]
    # Saved only if it differs, or it would override a later change in company.toml.
    usual = read_company(Settings({**settings.environ, "KINGCLAW_LANGUAGE": ""})).config.language
    secrets_file.save(settings.home, {"KINGCLAW_LANGUAGE": None if chosen == usual else chosen})
    company = read_company(Settings({**settings.environ, "KINGCLAW_LANGUAGE": chosen}))
    return Questions(Terminal(company, settings.command, json=False))


def _keep_running(ask: Questions, *, changed: bool) -> None:
    ask.heading("setup.service")
    system = supervisor()
    if system.serves(Settings().home):
        if changed:
            system.restart()
        ask.say("setup.service_restarted" if changed else "setup.service_installed")
        return
    try:
        system.require_running()
        possible = not system.files  # a user has one service, and it may be another home's
    except Unavailable:
        possible = False
    if possible and ask.confirm("setup.install_service"):
        if _settle_model(ask):
            service.install()
    elif run_to_end(_is_up()):
        ask.say("setup.restart_up" if changed else "setup.is_up")
    else:
        ask.say("setup.start_up" if possible else "setup.no_service")


def _settle_model(ask: Questions) -> bool:
    """Half a model's settings, such as an exported key alone, would stop the service."""
    if _model_fault(ask):
        ask.say("setup.service_needs_model", "yellow")
        set_up_model(ask)
    if fault := _model_fault(ask):
        ask.say("setup.service_skipped", "yellow", reason=fault)
    return not fault


def _model_fault(ask: Questions) -> BadInput | None:
    try:
        service.check_models(ask.terminal.company, Settings())
    except BadInput as error:
        return error
    return None


async def _is_up() -> bool:
    async with command_scope(json=False) as scope:
        return await scope.company_is_up()
