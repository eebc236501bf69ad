"""The exports at the addresses in company.toml. An address may be a secret, so no message holds one."""

import re
from typing import Annotated

import msgspec

from kingclaw.errors import BadInput
from kingclaw.lib.tables import MAX_FILE_BYTES
from kingclaw.sdk import Address, Settings, Strict

SECONDS = 40.0


class MarketingSettings(Strict, frozen=True):
    ad_exports: Annotated[tuple[Address, ...], msgspec.Meta(max_length=10)] = ()


def label(entry: str, number: int) -> str:
    return f"ad_exports entry {number}" if "://" in entry else entry


async def download(entry: str, name: str, settings: Settings) -> bytes:
    """`entry` is a URL, or the variable that holds one. Any failure is BadInput."""
    from kingclaw.lib.web.fetch import fetch
    from kingclaw.lib.web.guard import Refused
    from kingclaw.lib.web.throttle import SourceError

    if not (url := entry if "://" in entry else settings.get(entry)):
        raise BadInput(f"{name}: the environment variable is not set")
    try:
        reply = await fetch(
            as_download(url), settings, max_bytes=MAX_FILE_BYTES, seconds=SECONDS, trusted=True
        )
        reply.ok("the site")
    except Refused:
        raise BadInput(
            f"{name}: it is not a web address, or redirects to one that may not be fetched"
        ) from None
    except SourceError as error:
        # A library's own words, which come in brackets, may quote the address.
        raise BadInput(f"{name}: {re.sub(r' [(](?!HTTP).*', '', str(error))}") from None
    if reply.media_type == "text/html" and reply.body.lstrip().startswith(b"<"):
        raise BadInput(
            f"{name}: it is a web page, perhaps a login; share the sheet with anyone who has the link"
        )
    return reply.body


def as_download(url: str) -> str:
    """The link that Google Sheets shows in a browser, as that of the same tab's CSV."""
    if not (sheet := re.match(r"(https://docs\.google\.com/spreadsheets/d/[\w-]+)/(edit|view)\b", url)):
        return url
    tab = re.search(r"[#?&](gid=\d+)", url)
    return f"{sheet[1]}/export?format=csv" + (f"&{tab[1]}" if tab else "")
