import asyncio
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kingclaw.errors import BadInput
from kingclaw.sdk import ToolContext, environment, redact, run_program
from kingclaw.teams.engineering.checks import Check
from kingclaw.teams.engineering.checks.syntax import check_syntax, schema_signs
from kingclaw.teams.engineering.deliverables import SourceFile
from kingclaw.teams.engineering.settings import EngineeringSettings

BY_ORDER_ONLY = True
MAX_CHECKS = 300
_GOES_BACK = (
    "A check failed, so this was not handed in. Put it right, or submit the same files again to hand them in "
    "with the failure shown."
)


async def check_delivery(context: ToolContext, files: list[SourceFile]) -> dict[str, Any]:
    """Parse the files of a delivery, run their tests, and look for signs of a change of schema."""
    sources = {file.path: file.content for file in files}
    checks, signs = await asyncio.to_thread(_in_sandbox, sources)
    if context.company.settings_of(EngineeringSettings).checks.command and not context.flow.rehearsal:
        checks.append(await _by_command(context, sources))
    failed = any(check.status == "failed" for check in checks)
    return {"checks": checks, "schema_signs": signs} | ({"problem": _GOES_BACK} if failed else {})


def _in_sandbox(sources: dict[str, str]) -> tuple[list[Check], list[str]]:
    from kingclaw.teams.engineering.checks.tests import run_tests

    checks = [check for path, content in sources.items() if (check := check_syntax(path, content))]
    python = {c.name: sources[c.name] for c in checks if c.name.endswith(".py") and c.status == "passed"}
    try:
        for check in run_tests(python):
            checks.append(check)
            if len(checks) > MAX_CHECKS:
                raise BadInput(f"a delivery may have {MAX_CHECKS} files and tests in all")
    except RecursionError:
        raise BadInput("the Python code is nested too deeply to be checked") from None
    return checks, schema_signs(sources)


async def _by_command(context: ToolContext, sources: dict[str, str]) -> Check:
    config, settings = context.company.settings_of(EngineeringSettings).checks, context.settings
    name = shlex.join(config.command)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            await asyncio.to_thread(_write, Path(folder), sources)
            env = environment(config.env, settings)
            code, output = await run_program(config.command, b"", env, Path(folder), config.seconds)
        except (BadInput, OSError) as error:
            return Check("command", name, "not_run", str(error))
    ending = f"stopped after {config.seconds:g} s" if code is None else f"exit code {code}"
    detail = f"{ending}\n{redact(output, config.env, settings)}".strip()
    return Check("command", name, "passed" if code == 0 else "failed", detail)


def _write(folder: Path, sources: dict[str, str]) -> None:
    for path, content in sources.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode())
