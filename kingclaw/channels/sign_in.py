"""Makes a link to the console. Its token goes to the chairman, and nowhere else."""

from kingclaw.platform import sign_ins
from kingclaw.platform.bus import Bus
from proto import subjects
from proto.plan import CHAIRMAN
from proto.requests import Done
from proto.sign_ins import AllowSignIn


async def new_link(bus: Bus, console_url: str, by: str = CHAIRMAN) -> str:
    token = sign_ins.new_token()
    await bus.request(subjects.ALLOW_SIGN_IN, AllowSignIn(hash=sign_ins.hash_of(token), by=by), Done)
    return sign_ins.link_to(console_url, token)
