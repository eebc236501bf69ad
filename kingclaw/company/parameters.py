"""The parameters that mean the same in every flow, which are settled before it starts."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.extensions import Parameter
from kingclaw.errors import BadInput
from kingclaw.lib.dates import parse_day
from proto.company_events import Profile
from proto.plan import AS_OF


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
    """The values that the profile lists for each parameter, each once and in its one spelling."""
    return {
        parameter: (*dict.fromkeys(map(parameter.clean, getattr(profile, parameter.listed_in))),)
        for parameter in company.teams.every(Parameter, even_off=True)
        if parameter.listed_in
    }


def clean_profile(profile: Profile, company: Company) -> Profile:
    listed = listed_values(profile, company)
    return replace(profile, **{str(parameter.listed_in): values for parameter, values in listed.items()})
