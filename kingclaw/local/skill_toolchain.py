"""Asks the sandbox which of the programs and packages that some skills need it has."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from cachetools import TTLCache

from kingclaw.company.company import Company
from kingclaw.company.skills.lacks import needs_sandbox
from kingclaw.company.skills.skill import Skill, Toolchain
from kingclaw.errors import Unavailable
from kingclaw.local.sandbox.run import run_sandboxed, why_no_sandbox
from kingclaw.platform.settings import Settings

# It only looks them up, and prints the place of each that it finds. No name is ever run or imported.
_PROBE = """\
place=0
for each; do
    case $each in
    program:*) command -v -- "${each#*:}" ;;
    *) python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))' "${each#*:}" ;;
    esac >/dev/null 2>&1 && echo $place
    place=$((place + 1))
done"""
_KEPT_SECONDS = 300  # so that a program which he installs is noticed with no restart

_answers: TTLCache[tuple[str, ...], set[str]] = TTLCache(256, _KEPT_SECONDS)


async def toolchain_for(skills: Iterable[Skill], company: Company, settings: Settings) -> Toolchain:
    """No sandbox is started for skills that are only prose."""
    needs = [skill.needs for skill in skills if needs_sandbox(skill)]
    if not needs or await why_no_sandbox(company, settings):
        return Toolchain()
    programs = sorted({name for each in needs for name in (*each.programs, *each.any_program)})
    modules = sorted({name for each in needs for name in each.modules if name.isidentifier()})
    wanted = [*(f"program:{name}" for name in programs), *(f"module:{name}" for name in modules)]
    try:
        found = await _find(wanted, company, settings)
    except Unavailable:
        return Toolchain()
    return Toolchain(
        True,
        tuple(name for name in programs if f"program:{name}" in found),
        tuple(name for name in modules if f"module:{name}" in found),
    )


async def _find(wanted: list[str], company: Company, settings: Settings) -> set[str]:
    key = (repr(company.config.sandbox), *wanted)
    if (found := _answers.get(key)) is None:
        with TemporaryDirectory(prefix="kingclaw-skill-") as empty:
            ran = await run_sandboxed(["sh", "-c", _PROBE, "sh", *wanted], Path(empty), company, settings)
        places = ran.output.split()
        found = {name for place, name in enumerate(wanted) if str(place) in places}
        if ran.code == 0:
            _answers[key] = found
    return found
