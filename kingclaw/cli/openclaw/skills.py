"""His own skills: each agent's, and those that all of them had. The bundled ones lie elsewhere."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from kingclaw.cli import wiring
from kingclaw.cli.command_scope import CommandScope
from kingclaw.cli.openclaw.config import table_in
from kingclaw.cli.openclaw.home import Home
from kingclaw.company.company import Company
from kingclaw.company.skills import sources, wording
from kingclaw.company.skills.lacks import lacks, with_found
from kingclaw.company.skills.loading import Loaded, load
from kingclaw.company.skills.record import EVERY_ROLE, SKILLS, outcome_of
from kingclaw.company.skills.requests import ADD, AddSkills
from kingclaw.company.skills.skill import Refusal, spelling
from kingclaw.errors import BadInput, NotFound
from kingclaw.local.skill_toolchain import toolchain_for
from kingclaw.platform.secrets import Secrets, configured
from kingclaw.platform.settings import Settings


class Wanted(NamedTuple):
    folder: Path
    loaded: Loaded
    role: str


def read_skills(source: Home, company: Company, settings: Settings) -> list[Wanted]:
    reader = _Reader(source, company, Secrets(configured(settings.environ)))
    shared = reader.read(source.skill_folders(None))
    allowed = {name: _allowed(source, name) for name in source.agents}
    # One that some agent was not allowed goes to the others by name.
    for_all = {name for name in shared if all(each is None or name in each for each in allowed.values())}
    wanted = [Wanted(*shared[name], EVERY_ROLE) for name in sorted(for_all)]
    for agent in source.agents.values():
        rest = {name: each for name, each in shared.items() if name not in for_all}
        own, names = rest | reader.read(source.skill_folders(agent)), allowed[agent.id]
        wanted += [Wanted(*each, agent.role) for name, each in own.items() if names is None or name in names]
    for folder in sorted(reader.found - {each.folder for each in wanted}):
        source.leave(folder, "skill_off")
    return wanted


def _allowed(source: Home, agent: str) -> set[str] | None:
    entry = next((each for each in source.config.roster() if each["id"] == agent), {})
    names = entry.get("skills", source.config.table("agents", "defaults").get("skills"))
    return {spelling(str(name)) for name in names} if isinstance(names, list) else None


class _Reader:
    def __init__(self, source: Home, company: Company, secrets: Secrets) -> None:
        self._source, self._words, self._secrets = source, company.words, secrets
        entries = source.config.table("skills", "entries")
        self._off = {spelling(name) for name in entries if table_in(entries, name).get("enabled") is False}
        self.found: set[Path] = set()

    def read(self, folders: list[Path]) -> dict[str, tuple[Path, Loaded]]:
        skills: dict[str, tuple[Path, Loaded]] = {}
        for each in (one for folder in folders for one in self._sources(folder)):
            folder = Path(each.label)
            try:
                loaded = load(
                    each, lambda content: self._secrets.blank_file(self._source.redact.file(content))
                )
            except Refusal as refusal:
                self._source.leave(folder, "skill_refused", cause=refusal.why(self._words))
                continue
            if loaded.skill.name in skills:
                self._source.leave(folder, "skill_shadowed")
                continue
            self.found.add(folder)
            if loaded.skill.name not in self._off:
                skills[loaded.skill.name] = folder, loaded
        return skills

    def _sources(self, folder: Path) -> list[sources.Source]:
        try:
            if (found := sources.in_path(folder)) or not any(folder.iterdir()):
                return found
            raise Refusal("none")
        except Refusal as refusal:
            self._source.leave(folder, "skill_refused", cause=refusal.why(self._words))
            return []


async def bring_over(scope: CommandScope, source: Home, wanted: list[Wanted]) -> int:
    """Returns how many were new. The CEO service is started only if one is."""
    company, log, added = scope.company, scope.link.log, 0
    past = await SKILLS.read(log)
    toolchain = await toolchain_for([each.loaded.skill for each in wanted], company, scope.settings)
    outcomes = [outcome_of(past, each.loaded.skill, each.role, only_new=True) for each in wanted]
    async with AsyncExitStack() as stack:
        if "added" in outcomes and not await scope.company_is_up():
            await stack.enter_async_context(wiring.ceo(scope.servers, company, private=True))
        for (folder, loaded, role), outcome in zip(wanted, outcomes, strict=True):
            if outcome == "kept":
                source.leave(folder, "skill_kept")
                continue
            if outcome == "added":
                skill = with_found(await loaded.store(log), toolchain)
                request = AddSkills(skills=(skill,), roles=(role,) if role else (), only_new=True)
                try:
                    added += (await scope.client.request(ADD.name, request, ADD.reply)).changed
                except (BadInput, NotFound) as error:
                    source.leave(
                        folder, "new_role" if isinstance(error, NotFound) else "skill_refused", cause=error
                    )
                    continue
            if lacking := lacks(loaded.skill, role, toolchain, company):
                source.leave(folder, "skill_lacks", lacks=company.words("skills.and").join(lacking.values()))
            for change in wording.changes(loaded.skill, company):
                source.leave(folder, "skill_changed", how=change)
    return added
