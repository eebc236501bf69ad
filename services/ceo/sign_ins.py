"""The chairman's requests to let a link in to the console, and to end sign-ins."""

from kingclaw.platform import sign_ins
from kingclaw.platform.bus import Endpoint
from kingclaw.platform.log.database import Database
from proto import subjects
from proto.requests import Done
from proto.sign_ins import AllowSignIn, Revoked, RevokeSignIns


def sign_in_endpoints(database: Database) -> list[Endpoint]:
    async def allow(request: AllowSignIn) -> Done:
        await sign_ins.allow_link(database, request.hash, request.by)
        return Done()

    async def revoke(request: RevokeSignIns) -> Revoked:
        return Revoked(await sign_ins.revoke(database, request.id))

    return [
        Endpoint(subjects.ALLOW_SIGN_IN, AllowSignIn, allow),
        Endpoint(subjects.REVOKE_SIGN_INS, RevokeSignIns, revoke),
    ]
