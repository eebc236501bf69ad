"""Signing in to the console. No token is ever sent or stored: only its SHA-256."""

from datetime import datetime
from typing import Annotated

import msgspec

from proto.base import Record, doc
from proto.plan import CHAIRMAN
from proto.requests import Name, Request


class AllowSignIn(Request, frozen=True, kw_only=True):
    hash: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$"), doc("The SHA-256 of the link's token.")]
    by: Name = CHAIRMAN


class RevokeSignIns(Request, frozen=True, kw_only=True):
    id: Annotated[Name | None, doc("Null revokes every sign-in and every unused link.")]


class SignIn(Record, frozen=True, omit_defaults=False):
    id: str
    asked_by: str
    device: Annotated[str | None, doc("Null while it is a link that nobody has used.")]
    created_at: datetime
    seen_at: datetime | None
    expires_at: datetime


class Revoked(Record, frozen=True, omit_defaults=False):
    ids: list[str]
