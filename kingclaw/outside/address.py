"""Where a request to an outside source really goes."""

from kingclaw.settings import Settings


def source_url(url: str, settings: Settings) -> str:
    """With KINGCLAW_SOURCES_URL set, `https://HOST/PATH` is `$KINGCLAW_SOURCES_URL/HOST/PATH`."""
    mirror = settings.get("KINGCLAW_SOURCES_URL")
    return f"{mirror.rstrip('/')}/{url.removeprefix('https://')}" if mirror else url
