"""The parameters that mean the same in every flow, which are settled before it starts."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import structlog
from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.extensions import Parameter
from kingclaw.errors import Ambiguous, BadInput
from kingclaw.lib.dates import parse_day
from proto.company_events import Profile
from proto.plan import AS_OF

logger = structlog.get_logger()


def clean_params(params: Mapping[str, str], company: Company) -> dict[str, str]:
    clean = dict(params)
    if AS_OF in clean:
        day = parse_day(clean[AS_OF])
        if day > datetime.now(UTC).date() + timedelta(1):  # today, somewhere
            raise BadInput(f"as-of {day} is in the future")
        clean[AS_OF] = day.isoformat()
    for parameter in company.teams.every(Parameter, even_off=True):
        if parameter.name in clean:
            clean[parameter.name] = parameter.clean(clean[parameter.name])
    return clean


def listed_values(profile: Profile, company: Company) -> dict[Parameter, tuple[str, ...]]:
    """The values that a stored profile lists for each parameter, but for those that are now ambiguous."""
    listed: dict[Parameter, list[str]] = {}
    for parameter, values in _lists(profile, company):
        listed[parameter] = []
        for value in values:
            try:
                listed[parameter].append(parameter.clean(value))
            except Ambiguous as error:
                logger.warning("listed_value_skipped", parameter=parameter.name, why=str(error))
    return {parameter: (*dict.fromkeys(values),) for parameter, values in listed.items()}


def clean_profile(profile: Profile, company: Company, stored: Profile | None = None) -> Profile:
    """Each listed value once, in its one spelling. An ambiguous one is let be if `stored` has it already."""

    def clean(parameter: Parameter, value: str) -> str:
        try:
            return parameter.clean(value)
        except Ambiguous:
            if value not in getattr(stored, str(parameter.listed_in), ()):
                raise
            return value

    lists = {
        str(parameter.listed_in): (*dict.fromkeys(clean(parameter, value) for value in values),)
        for parameter, values in _lists(profile, company)
    }
    return replace(profile, **lists)


def _lists(profile: Profile, company: Company) -> list[tuple[Parameter, tuple[str, ...]]]:
    parameters = company.teams.every(Parameter, even_off=True)
    return [(each, getattr(profile, each.listed_in)) for each in parameters if each.listed_in]
