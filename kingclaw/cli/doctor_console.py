"""What `doctor` says of the console."""

from kingclaw.cli.doctor_health import Finding
from kingclaw.errors import BadInput
from kingclaw.platform import console_address
from kingclaw.platform.console_address import LISTEN, URL
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from kingclaw.platform.sign_ins import list_sign_ins
from proto import subjects


async def console_finding(link: Link, settings: Settings) -> Finding:
    try:
        fixed, given = console_address.listen_address(settings), console_address.public_url(settings)
    except BadInput as error:
        return "console", str(error), "failed"
    if not (address := await console_address.running_console(link.log.database)):
        if console_address.is_off(settings):
            return "console", f"off, by {LISTEN}", "ok"
        if await link.bus.is_up(subjects.CEO_SERVICE):
            return (
                "console",
                f"the company is up without it; `{settings.command} serve web` runs it",
                "warning",
            )
        return "console", f"not running; `{settings.command} up` serves it", "ok"
    if given and given != address.public_url:
        return "console", f"it was started without this {URL}; start it again", "warning"
    if given and not fixed:
        return "console", f"{given} may lose its port, {address.local_url}; fix that with {LISTEN}", "warning"
    signed_in = sum(each.seen_at is not None for each in await list_sign_ins(link.log.database))
    return "console", f"{address.url}; browsers signed in: {signed_in}", "ok"
