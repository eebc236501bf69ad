from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from kingclaw.lib.web.inquiry import Inquiry
from kingclaw.platform.settings import Settings
from tests.support.markets import Hurried


@pytest.fixture
def throttle():
    return Hurried()


@pytest.fixture
def inquire(sources, throttle):
    """An inquiry on Friday 2024-06-14 at 18:30 in Taipei, unless told another time."""

    def inquire(as_of=None, now=datetime(2024, 6, 14, 10, 30, tzinfo=UTC), **environ):
        settings = Settings({"KINGCLAW_SOURCES_URL": sources.url, **environ})
        return Inquiry(throttle, settings, now.astimezone(ZoneInfo("Asia/Taipei")), as_of)

    return inquire
