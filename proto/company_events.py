"""What the chairman changes about the whole company. Only the CEO service writes these streams."""

from typing import Annotated

import msgspec

from proto.base import Record
from proto.events import Body

PAUSE_STREAM = "company-pause"
PROFILE_STREAM = "company-profile"

Entry = Annotated[str, msgspec.Meta(max_length=1000)]
Watchlist = Annotated[tuple[str, ...], msgspec.Meta(max_length=30)]


class Profile(Record, frozen=True, omit_defaults=False):
    """What the chairman has said about his business. Every role is told it."""

    business: Entry = ""
    competitors: Entry = ""
    brand_voice: Entry = ""
    watchlist: Watchlist = ()
    risk_limits: Entry = ""
    ad_targets: Entry = ""


class ProfileInput(Profile, frozen=True, forbid_unknown_fields=True):
    """A profile as a person or a model writes it. A misspelt key is an error."""


class CompanyPaused(Body, frozen=True):
    """No task acts until the company is resumed, except those that answer the chairman."""

    TYPE = "company.paused"
    by: str
    for_disk: bool = False  # not his pause: it ends by itself once the disk has room


class CompanyResumed(Body, frozen=True):
    TYPE = "company.resumed"
    by: str
    for_disk: bool = False


class ProfileProposed(Body, frozen=True):
    """A whole profile, which replaces any earlier proposal and changes nothing until he confirms it."""

    TYPE = "profile.proposed"
    proposal: str
    profile: Profile


class ProfileSaved(Body, frozen=True):
    TYPE = "profile.saved"
    proposal: str
    profile: Profile
    by: str


class ProfileDiscarded(Body, frozen=True):
    TYPE = "profile.discarded"
    proposal: str
    by: str
