"""What every request that a team adds has in common."""

from proto.plan import CHAIRMAN
from proto.requests import Name, Request


class TeamRequest(Request, frozen=True, kw_only=True):
    """A repeat with the same `key` and fields changes nothing more, whoever it is `by`."""

    by: Name = CHAIRMAN
