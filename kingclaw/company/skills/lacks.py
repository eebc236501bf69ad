"""Whether a skill can work here, and if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.schema import REVIEWER
from kingclaw.company.skills.record import EVERY_ROLE
from kingclaw.company.skills.skill import Skill, Toolchain
from kingclaw.company.teams import Extension


@dataclass(frozen=True)
class ShellTool(Extension):
    """The tool `name` runs any command. A skill that has a role type commands needs such a tool."""


def needs_sandbox(skill: Skill) -> bool:
    return bool(skill.needs.programs or skill.needs.any_program or skill.scripts)


def with_found(skill: Skill, toolchain: Toolchain) -> Skill:
    """Only what concerns this skill, so that it is the same whatever it was added with."""
    needs = skill.needs
    programs = tuple(each for each in toolchain.programs if each in (*needs.programs, *needs.any_program))
    modules = tuple(each for each in toolchain.modules if each in needs.modules)
    return replace(skill, found=Toolchain(toolchain.has_sandbox and needs_sandbox(skill), programs, modules))


def lacks(skill: Skill, role: str, toolchain: Toolchain, company: Company) -> dict[str, str]:
    """By kind, a phrase in his language. A skill that lacks anything is not offered to the role."""
    needs, words = skill.needs, company.words
    missing = {
        "system": needs.systems,
        "foreign_tools": needs.foreign_tools,
        "settings": needs.settings,
        "variables": needs.variables,
        "files": needs.files,
    }
    if toolchain.has_sandbox:
        missing |= {
            "programs": tuple(each for each in needs.programs if each not in toolchain.programs),
            "any_program": () if {*needs.any_program} & {*toolchain.programs} else needs.any_program,
            "modules": tuple(each for each in needs.modules if each not in toolchain.modules),
        }
    is_equipped = bool(equipped(skill, [role], company))
    if not is_equipped:
        missing["tools"] = needs.tools
    comma = words("mark.list")
    found = {kind: comma.join(names) for kind, names in missing.items() if names}
    if needs.shell and not is_equipped:
        found["shell"] = ""
    if needs.network:
        found["network"] = ""
    if needs_sandbox(skill) and not toolchain.has_sandbox:
        found["sandbox"] = comma.join([*needs.programs, *needs.any_program])
    return {kind: words(f"skill_lacks.{kind}", names=names) for kind, names in found.items()}


def equipped(skill: Skill, roles: Sequence[str], company: Company) -> list[str]:
    """Those of the roles that already have the tools which it calls for. It gives none of them."""
    wanted = {*skill.needs.tools} - {*company.config.common_tools}
    shells = {each.name for each in company.teams.every(ShellTool)}
    return [
        name
        for name, role in company.roles.items()
        if name in roles or (EVERY_ROLE in roles and name != REVIEWER)
        if wanted <= {*role.tools} and (not skill.needs.shell or shells.intersection(role.tools))
    ]
