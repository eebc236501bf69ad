"""The team's keys in company.toml."""

from kingclaw.sdk import Seconds, Strict, Variable


class CheckCommand(Strict, frozen=True):
    command: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    seconds: Seconds = 80


class EngineeringSettings(Strict, frozen=True):
    checks: CheckCommand = CheckCommand()
