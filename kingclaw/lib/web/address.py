"""Where a request to an outside source really goes."""

from kingclaw.lib.web.throttle import SourceError
from kingclaw.platform.settings import Settings


def source_url(url: str, settings: Settings) -> str:
    """With KINGCLAW_SOURCES_URL set, `https://HOST/PATH` is `$KINGCLAW_SOURCES_URL/HOST/PATH`."""
    mirror = settings.get("KINGCLAW_SOURCES_URL")
    if not (mirror and url.startswith("https://")):
        return url
    if not mirror.startswith(("http://", "https://")):
        raise SourceError("KINGCLAW_SOURCES_URL must look like https://host/path")
    return f"{mirror.rstrip('/')}/{url.removeprefix('https://')}"
