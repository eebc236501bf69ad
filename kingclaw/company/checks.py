"""Checks that the company's files fit together, and takes out what belongs to a team that is off or broken.

A mistake in the home stops everything, since he can mend it. One in a team or a tool is listed among the
company's `problems`, and costs only what depends on it.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import asdict, replace

from kingclaw.company.company import Company, UnknownName
from kingclaw.company.connections import check_connections
from kingclaw.company.extensions import Need
from kingclaw.company.files import Layers
from kingclaw.company.orders import check_order
from kingclaw.company.outputs import DeliverableType
from kingclaw.company.parameters import clean_profile
from kingclaw.company.schedules import read_schedule
from kingclaw.company.schema import CEO, REVIEWER, SECRETARY, Role
from kingclaw.company.team_rules import tool_files
from kingclaw.company.teams import MANAGEMENT
from kingclaw.errors import BadInput, KingClawError, unknown
from proto.deliverables import CONSOLIDATES
from proto.plan import CHAIRMAN

_NEVER_OFF = (CEO, SECRETARY, REVIEWER)


class Checker:
    """It changes the company in place. Each part is checked after all that it can depend on."""

    def __init__(self, company: Company, layers: Layers) -> None:
        self._company = company
        self._layers = layers
        self._roles = layers.by_name("roles")
        self._orders = layers.by_name("orders")

    def check(self, home: Path) -> None:
        company = self._company
        broken = {name: why for name, why in company.teams.broken.items() if name not in company.teams.off}
        company.problems.extend(f"the team {name} is broken: {why}" for name, why in broken.items())
        self._add_tools(home / "tools")
        for team in sorted(company.teams.off):
            self._switch_off(team)
        for name in [*company.roles]:
            with self._checking(self._roles[name][-1], "role", name):
                self._check_role(name)
        for name, role in company.roles.items():
            path = self._roles[name][-1]
            may_ask = self._known(path, "role", role.may_ask, company.roles)
            company.roles[name] = replace(role, tools=self._tools(path, role.tools), may_ask=may_ask)
        for name, paths in self._layers.by_name("personas").items():
            self._known(paths[-1], "role", [name], company.roles)
        for name in [*company.orders]:
            with self._checking(self._orders[name][-1], "order", name):
                check_order(name, company)
        self._check_config()
        self._check_channels()
        self._check_memory()
        self._check_jobs()

    @contextmanager
    def _checking(self, path: Path, what: str = "", name: str = "") -> Iterator[None]:
        """If the block fails and that is not fatal, the company goes on without the thing that is named."""
        company = self._company
        try:
            yield
        except KingClawError as error:
            lacked = error if isinstance(error, UnknownName) else None
            if not (lacked and (company.teams.broken or (lacked.what, lacked.name) in company.unavailable)):
                if self._layers.team_of(path) is None and not (lacked and lacked.what == "tool"):
                    raise BadInput(f"{path}: {error}") from None
                company.problems.append(f"{path}: {error}")
            if what == "role" and name in _NEVER_OFF:
                raise BadInput(f"{path}: {error}") from None
            if what:
                self._leave_out(what, name, str(error))

    def _leave_out(self, what: str, name: str, why: str) -> None:
        company = self._company
        company.unavailable[what, name] = why
        if what == "role":
            company.absent_roles[name] = company.roles.pop(name)
        elif what == "order":
            del company.orders[name]
        elif what == "job":
            del company.jobs[name]

    def _known(self, path: Path, what: str, names: Iterable[str], known: Collection[str]) -> tuple[str, ...]:
        found = []
        for name in names:
            with self._checking(path):
                self._company.require(what, name, known)
                found.append(name)
        return tuple(found)

    def _tools(self, path: Path, names: tuple[str, ...]) -> tuple[str, ...]:
        """One that is missing stays listed, so that the role is told why it cannot have it."""
        self._known(path, "tool", names, self._company.tools)
        return tuple(name for name in names if ("tool", name) not in self._company.unavailable)

    def _add_tools(self, folder: Path) -> None:
        company = self._company
        for name, file in tool_files(folder, None).items():
            if name in company.tools:
                company.problems.append(f"{file.path} is not used: there is already a tool of that name")
            else:
                company.tools[name] = file

    def _switch_off(self, name: str) -> None:
        company, team = self._company, self._company.teams.installed.get(name)
        roles = [each for each, role in company.roles.items() if role.team == name]
        if name == MANAGEMENT or {*roles} & {*_NEVER_OFF}:
            raise BadInput(
                f"{self._last('company.toml')}: the team {name} keeps the gates, so it cannot be off"
            )
        if not (team or name in company.teams.broken or company.config.teams[name].title):
            raise BadInput(f"{self._last('company.toml')}: {unknown('team', name, company.teams.installed)}")
        category = company.channels.categories.pop(name, None)
        del company.config.teams[name]
        owned = {
            "team": [name],
            "role": roles,
            "order": [each for each, paths in self._orders.items() if self._layers.team_of(paths[0]) == name],
            "tool": [each for each, file in company.tools.items() if self._layers.team_of(file.path) == name],
            "deliverable": [e.name for e in team.extensions if isinstance(e, DeliverableType)]
            if team
            else [],
            "channel": [*category.channels] if category else [],
        }
        for what, names in owned.items():
            for each in names:
                self._leave_out(what, each, f"the team {name} is switched off in company.toml")

    def _last(self, name: str) -> Path:
        return self._layers.paths(name)[-1]

    def _source(self, file: str, *keys: str) -> Path:
        """The last layer of a file that says anything under these keys."""

        def says(path: Path) -> bool:
            table = self._layers.table(path)
            for key in keys[:-1]:
                table = table.get(key, {})
            return keys[-1] in table

        return next(filter(says, reversed(self._layers.paths(file))))

    def _check_role(self, name: str) -> None:
        company, role = self._company, self._company.roles[name]
        if name == CHAIRMAN:
            raise BadInput("the chairman is a person; give the role another name")
        company.require("team", role.team, company.config.teams)
        types = {each.name for each in company.teams.every(DeliverableType)}
        company.require("deliverable", role.deliverable, types - {*CONSOLIDATES, "digest"})
        company.require("model", role.model, company.config.models)
        if name not in company.personas:
            raise BadInput(f"the role needs a persona in personas/{name}.md")
        if name == REVIEWER and role.deliverable != "review":
            raise BadInput("the reviewer keeps the review gates, so its deliverable must be review")
        packaged = self._layers.parse(Role, self._roles[name][:1]).deliverable
        if packaged != role.deliverable and company.deliverable(packaged).gated:
            raise BadInput(f"its deliverable must stay {packaged}, which has a review gate")

    def _check_config(self) -> None:
        company, config, path = self._company, self._company.config, self._last("company.toml")
        for name, team in config.teams.items():
            with self._checking(self._source("company.toml", "teams", name)):
                if not (team.title and team.lead) and name not in company.teams.broken:
                    raise BadInput(f"the team {name} needs a title and a lead")
                company.require("role", team.lead or CEO, company.roles)
        self._known(path, "tool", config.common_tools, company.tools)
        for topic, feeds in config.feeds.items():
            with self._checking(self._source("company.toml", "feeds", topic)):
                _check_feeds(topic, feeds)
        for server in config.mcp.values():
            self._known(path, "role", server.roles, company.roles)
        with self._checking(path):
            clean_profile(config.profile, company, stored=config.profile)
            check_connections(config.connectors, config.mcp)
            for fallback in (name for model in config.models.values() for name in model.fallbacks or ()):
                if fallback not in config.models:
                    raise BadInput(unknown("model", fallback, config.models))
        with self._checking(self._last("prices.toml")):
            if (currency := company.prices.currency) not in (known := ["USD", *company.prices.rates]):
                raise BadInput(
                    f"the currency {currency!r} needs its `per_usd` and `as_of` under [rates]; "
                    f"known: {', '.join(known)}"
                )

    def _check_channels(self) -> None:
        company, channels = self._company, self._company.channels
        for name, category in [*channels.categories.items()]:
            with self._checking(self._source("channels.toml", "categories", name)):
                for channel in category.channels:
                    _check_channel(channel, channels.names)
        for route, channel in asdict(channels.routes).items():
            path = self._source("channels.toml", "routes", route)
            if not self._known(path, "channel", [channel], channels.names):
                raise BadInput(f"{path}: {company.unknown('channel', channel, channels.names)}")
        self._check_routes("teams", "team", company.config.teams)
        self._check_routes("roles", "role", company.roles)
        self._check_routes("discussions", "team", company.config.teams)

    def _check_routes(self, table: str, what: str, known: Collection[str]) -> None:
        channels = self._company.channels
        routes: dict[str, str] = getattr(channels, table)
        for owner, channel in [*routes.items()]:
            path = self._source("channels.toml", table, owner)
            exists = self._known(path, what, [owner], known)
            if not (exists and self._known(path, "channel", [channel], channels.names)):
                del routes[owner]

    def _check_memory(self) -> None:
        company = self._company
        for owner, files in company.memory.roles.items():
            path = self._source("memory.toml", "roles", owner)
            self._known(path, "role", [owner], company.roles)
            for shelf in (files.memory, files.notes):
                self._known(
                    path, "role", [*(shelf.readers or ()), *(shelf.writers or ())], [*company.roles, "*"]
                )

    def _check_jobs(self) -> None:
        company = self._company
        needs = {need.name for need in company.teams.every(Need, even_off=True)}
        for name, job in [*company.jobs.items()]:
            with self._checking(self._source("schedule.toml", "jobs", name), "job", name):
                company.require("role", job.agent, company.roles)
                if job.order:
                    company.require("order", job.order, company.orders)
                for need in job.needs:
                    company.require("need", need, needs)
                read_schedule(job.cron, job.every, None, job.tz, company.config.timezone, datetime.now(UTC))


def _check_feeds(topic: str, feeds: dict[str, str]) -> None:
    for name, url in feeds.items():
        if url and not re.fullmatch(r"https?://\S+", url):
            raise BadInput(f"the feed {name!r} of {topic} needs an address like https://example.com/rss")


def _check_channel(name: str, names: list[str]) -> None:
    if not re.fullmatch(r"\w+(-\w+)*", name) or name != name.lower() or name.isdecimal():
        raise BadInput(f"Discord would rename the channel {name!r}; use lower case and single hyphens")
    if names.count(name) > 1:
        raise BadInput(f"the channel {name!r} is in two categories")
