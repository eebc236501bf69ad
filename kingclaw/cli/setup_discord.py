"""The part of `setup` that goes from no bot to the company's channels."""

from dataclasses import replace

from kingclaw.cli.command_scope import command_scope
from kingclaw.cli.questions import Questions
from kingclaw.cli.runtime import run_to_end
from kingclaw.company.company import Company
from kingclaw.errors import BadInput, Unavailable
from kingclaw.platform import secrets_file
from kingclaw.platform.settings import Settings
from services.discord_bridge.config import Config, bot_config, read_ids
from services.discord_bridge.setup import Outcome, set_up
from services.discord_bridge.survey import Survey, survey


class _Skipped(Exception):
    """He would rather do this part later."""


def set_up_discord(ask: Questions) -> None:
    """Nothing is saved before the channels exist, since with a token alone `up` would refuse to start."""
    ask.heading("setup.discord")
    settings = Settings()
    known = bool(settings.get("DISCORD_TOKEN"))
    try:
        if not ask.confirm("setup.check_discord" if known else "setup.connect_discord"):
            raise _Skipped
        if not known:
            ask.say("setup.make_bot")
        config, found = _sign_in(ask, settings)
        found = _until_invited(ask, config, found)
        config = replace(config, guild=_choose_guild(ask, found, settings))
        config = replace(config, chairmen=_choose_chairmen(ask, config, found, settings))
        _make_channels(ask, config, found)
    except _Skipped:
        ask.say("setup.discord_skipped")
        return
    variables = {
        "DISCORD_TOKEN": config.token,
        "DISCORD_GUILD_ID": str(config.guild),
        "DISCORD_CHAIRMAN_IDS": ",".join(map(str, config.chairmen)),
    }
    secrets_file.save(
        settings.home, variables | ({"DISCORD_API_URL": config.api_url} if config.api_url else {})
    )


def _try_again(ask: Questions, key: str, **values: object) -> None:
    ask.say(key, "yellow", **values)
    if not ask.confirm("setup.try_again"):
        raise _Skipped


def _survey(ask: Questions, config: Config, *users: int) -> Survey:
    while True:
        try:
            return run_to_end(survey(config, users))
        except Unavailable as error:
            _try_again(ask, "setup.discord_away", reason=error)


def _sign_in(ask: Questions, settings: Settings) -> tuple[Config, Survey]:
    kept = settings.get("DISCORD_TOKEN")
    while True:
        token = ask.secret("setup.token", kept)
        try:
            config = bot_config(Settings({**settings.environ, "DISCORD_TOKEN": token}))
            found = _survey(ask, config)
        except BadInput as error:
            kept = None
            _try_again(ask, "setup.token_refused", reason=error)
        else:
            ask.say("setup.signed_in", "green", name=found.bot)
            return config, found


def _until_invited(ask: Questions, config: Config, found: Survey) -> Survey:
    while not (found.reads_content and found.guilds):
        _try_again(ask, "setup.invite" if found.reads_content else "setup.intent", link=found.invite)
        found = _survey(ask, config)
    return found


def _known_ids(settings: Settings, name: str) -> tuple[int, ...]:
    """A saved value that makes no sense is asked for again."""
    try:
        return read_ids(settings.get(name), name)
    except BadInput:
        return ()


def _choose_guild(ask: Questions, found: Survey, settings: Settings) -> int:
    ids = [*found.guilds]
    if len(ids) == 1:
        return ids[0]
    known = _known_ids(settings, "DISCORD_GUILD_ID")
    default = next((number for number, each in enumerate(ids) if each in known), 0)
    return ids[ask.choose("setup.which_server", [*found.guilds.values()], default)]


def _choose_chairmen(ask: Questions, config: Config, found: Survey, settings: Settings) -> tuple[int, ...]:
    """Whoever is chosen can approve anything, so he always sees the name first."""
    ids = _known_ids(settings, "DISCORD_CHAIRMAN_IDS") or (found.owner,)
    while True:
        members = _survey(ask, config, *ids).members
        if absent := [str(each) for each in ids if each not in members]:
            ask.say(
                "setup.not_a_member", "yellow", ids=", ".join(absent), server=found.guilds[config.guild or 0]
            )
        elif ask.confirm("setup.is_chairman", names=", ".join(f"@{name}" for name in members.values())):
            return ids
        ids = _ask_for_ids(ask)


def _ask_for_ids(ask: Questions) -> tuple[int, ...]:
    while True:
        ask.say("setup.how_to_copy_id")
        try:
            if ids := read_ids(ask.text("setup.chairman_ids"), "this"):
                return ids
        except BadInput:
            ask.say("setup.ids_are_numbers", "yellow")


def _make_channels(ask: Questions, config: Config, found: Survey) -> None:
    ask.say("setup.making_channels")
    while (outcome := run_to_end(_furnish(config, ask.terminal.company))).problems:
        _try_again(ask, "setup.channel_problems", problems="; ".join(outcome.problems), link=found.invite)
    ask.say("setup.channels", "green", server=outcome.guild, count=len(outcome.channels))
    if outcome.public:
        ask.say("setup.public_channels", "yellow", names=" ".join(f"#{name}" for name in outcome.public))


async def _furnish(config: Config, company: Company) -> Outcome:
    async with command_scope(json=False, company=company) as scope, scope.servers.connect("bridge") as link:
        try:
            return await set_up(config, company, link.log.database, tell=lambda _: None)
        except Unavailable as error:
            return Outcome(problems=[str(error)])
