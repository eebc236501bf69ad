"""Reads and checks every company file, so that a mistake is found before any work starts."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args
from zoneinfo import ZoneInfo

import msgspec

from kingclaw.company import schema
from kingclaw.company.connections import ADDRESS_PATTERN, VARIABLE_PATTERN, check_connections
from kingclaw.company.orders import check_order, require
from kingclaw.company.schedules import read_schedule
from kingclaw.company.schema import (
    NAME_PATTERN,
    REVIEWER,
    Channels,
    Company,
    Config,
    Memory,
    Order,
    Role,
    Timetable,
)
from kingclaw.errors import BadInput, KingClawError, unknown
from kingclaw.lib.files import read_text
from kingclaw.lib.words import Language, Words
from kingclaw.platform.settings import Settings
from kingclaw.platform.text import explain
from kingclaw.teams.quant.market.instruments import resolve
from proto.deliverables import CONSOLIDATES, DELIVERABLES, GATED
from proto.plan import CHAIRMAN

DEFAULTS = Path(__file__).with_name("defaults")
MAX_FILE_BYTES = 256 * 2**10
NAME_RULE = "a name in lower-case letters, digits and _ that starts with a letter"

_PRICE = {"input", "output", "as_of"}

T = TypeVar("T")


def load_company(settings: Settings, tools: Collection[str]) -> Company:
    """`tools` are the names that roles and orders may use. Raises BadInput, naming the file."""
    home = settings.home
    if home.exists() and not home.is_dir():
        raise BadInput(f"KINGCLAW_HOME is {home}, which is not a folder")
    config = _config(settings)
    role_files = _by_name(home, "roles", ".toml")
    persona_files = _by_name(home, "personas", ".md")
    order_files = _by_name(home, "orders", ".toml")
    company = Company(
        config=config,
        channels=_parse(Channels, _layers(home, "channels.toml")),
        memory=_parse(Memory, _layers(home, "memory.toml")),
        prices=_parse(schema.PriceTable, _layers(home, "prices.toml")),
        charter=_prose(_layers(home, "charter.md")[-1]),
        roles={name: _parse(Role, paths) for name, paths in role_files.items()},
        personas={name: _prose(paths[-1]) for name, paths in persona_files.items()},
        orders={name: _parse(Order, paths[-1:]) for name, paths in order_files.items()},
        jobs=_parse(Timetable, _layers(home, "schedule.toml")).jobs,
        words=Words(config.language),
    )
    with _blame(_layers(home, "company.toml")[-1]):
        for team in config.teams.values():
            require("role", team.lead, company.roles)
        for tool in config.common_tools:
            require("tool", tool, tools)
        for topic, feeds in config.feeds.items():
            for name, url in feeds.items():
                if url and not re.fullmatch(r"https?://\S+", url):
                    raise BadInput(
                        f"the feed {name!r} of {topic} needs an address like https://example.com/rss"
                    )
        for symbol in config.profile.watchlist:
            resolve(symbol)
        check_connections(config.connectors, config.mcp, company.roles)
        for model in config.models.values():
            for fallback in model.fallbacks or ():
                require("model", fallback, config.models)
    with _blame(_layers(home, "prices.toml")[-1]):
        if (currency := company.prices.currency) not in ("USD", *company.prices.rates):
            known = ", ".join(["USD", *company.prices.rates])
            raise BadInput(
                f"the currency {currency!r} needs its `per_usd` and `as_of` under [rates]; known: {known}"
            )
    with _blame(_layers(home, "channels.toml")[-1]):
        _check_channels(company)
    with _blame(_layers(home, "memory.toml")[-1]):
        for owner, files in company.memory.roles.items():
            require("role", owner, company.roles)
            for shelf in (files.memory, files.notes):
                for role in (*(shelf.readers or ()), *(shelf.writers or ())):
                    require("role", role, [*company.roles, "*"])
    for name, paths in persona_files.items():
        with _blame(paths[-1]):
            require("role", name, company.roles)
    for name, paths in role_files.items():
        with _blame(paths[-1]):
            _check_role(name, company, tools)
            packaged = _parse(Role, paths[:1]).deliverable
            if packaged in GATED and company.roles[name].deliverable != packaged:
                raise BadInput(f"its deliverable must stay {packaged}, which has a review gate")
    for name, paths in order_files.items():
        with _blame(paths[-1]):
            check_order(name, company, tools)
    with _blame(_layers(home, "schedule.toml")[-1]):
        for job in company.jobs.values():
            require("role", job.agent, company.roles)
            if job.order:
                require("order", job.order, company.orders)
            read_schedule(job.cron, job.every, None, job.tz, config.timezone, datetime.now(UTC))
    return company


def _config(settings: Settings) -> Config:
    paths = _layers(settings.home, "company.toml")
    config = _parse(Config, paths)
    try:
        ZoneInfo(config.timezone)
    except (KeyError, ValueError, OSError):
        raise BadInput(
            f"{paths[-1]}: unknown timezone {config.timezone!r}; write it like Asia/Taipei"
        ) from None
    if typed := settings.get("KINGCLAW_LANGUAGE"):
        known = {language.lower(): language for language in get_args(Language)}
        if (language := known.get(typed.lower().replace("_", "-"))) is None:
            raise BadInput(unknown("KINGCLAW_LANGUAGE", typed, known.values()))
        config = msgspec.structs.replace(config, language=language)
    return config


def _check_channels(company: Company) -> None:
    channels = company.channels
    for name in channels.names:
        if not re.fullmatch(r"\w+(-\w+)*", name) or name != name.lower() or name.isdecimal():
            raise BadInput(f"Discord would rename the channel {name!r}; use lower case and single hyphens")
        if channels.names.count(name) > 1:
            raise BadInput(f"the channel {name!r} is in two categories")
    for role in channels.roles:
        require("role", role, company.roles)
    for team in [*channels.teams, *channels.discussions]:
        require("team", team, company.config.teams)
    routed = channels.teams, channels.roles, channels.discussions, msgspec.structs.asdict(channels.routes)
    for routes in routed:
        for name in routes.values():
            require("channel", name, channels.names)


def _check_role(name: str, company: Company, tools: Collection[str]) -> None:
    if name == CHAIRMAN:
        raise BadInput("the chairman is a person; give the role another name")
    role = company.roles[name]
    require("team", role.team, company.config.teams)
    require("deliverable", role.deliverable, DELIVERABLES.keys() - {*CONSOLIDATES, "digest"})
    require("model", role.model, company.config.models)
    for tool in role.tools:
        require("tool", tool, tools)
    for other in role.may_ask:
        require("role", other, company.roles)
    if name not in company.personas:
        raise BadInput(f"the role needs a persona in personas/{name}.md")
    if name == REVIEWER and role.deliverable != "review":
        raise BadInput("the reviewer keeps the review gates, so its deliverable must be review")


def _layers(home: Path, name: str) -> list[Path]:
    """A broken link counts, so that reading it fails instead of leaving the default in force."""
    return [path for path in (DEFAULTS / name, home / name) if os.path.lexists(path)]


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(f"cannot read {folder}: {error.strerror}") from None


def _by_name(home: Path, folder: str, suffix: str) -> dict[str, list[Path]]:
    """The packaged file of each name, then the home's."""
    found: dict[str, list[Path]] = {}
    for path in chain.from_iterable(map(_listing, _layers(home, folder))):
        if path.name.startswith(".") or path.suffix.lower() != suffix:
            continue
        if not re.match(NAME_PATTERN, path.stem):
            raise BadInput(f"{path}: the file needs {NAME_RULE}")
        found.setdefault(path.stem, []).append(path)
    return found


def _prose(path: Path) -> str:
    if text := read_text(path, MAX_FILE_BYTES).strip():
        return text
    raise BadInput(f"{path} is empty")


def _parse(kind: type[T], paths: list[Path]) -> T:
    """Later files change only the keys that they give."""
    data: dict[str, Any] = {}
    for path in paths:
        text = read_text(path, MAX_FILE_BYTES)
        try:
            data = _merge(data, tomllib.loads(text))
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not valid TOML: {explain(error)}") from None
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"{paths[-1]}: {_plain(error)}") from None


def _merge(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """A model's price is replaced whole, or a new one would keep the old price of cached tokens."""
    return base | {
        key: _merge(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict) and not _PRICE.issubset(base[key])
        else value
        for key, value in over.items()
    }


def _plain(error: msgspec.ValidationError) -> str:
    message = explain(error).replace(f"`str` matching regex {NAME_PATTERN!r}", NAME_RULE)
    message = message.replace(
        f"`str` matching regex {VARIABLE_PATTERN!r}", "the name of an environment variable, in capitals"
    ).replace(
        f"`str` matching regex {ADDRESS_PATTERN!r}", "an https:// address, or a variable's name in capitals"
    )
    if message.startswith("Invalid enum value") and message.endswith("`$.language`"):
        return f"language must be one of: {', '.join(get_args(Language))}"
    if misspelt := re.fullmatch(r"Object contains unknown field `(.*?)`( - at .*)?", message):
        keys = {key for kind in vars(schema).values() for key in getattr(kind, "__struct_fields__", ())}
        hint = unknown("key", misspelt[1], keys - {misspelt[1]}).partition("; choose")[0]
        return hint + (misspelt[2] or "")
    return message


@contextmanager
def _blame(path: Path) -> Iterator[None]:
    try:
        yield
    except KingClawError as error:
        raise BadInput(f"{path}: {error}") from None
