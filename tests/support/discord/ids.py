"""Snowflakes. They follow the real clock and never repeat."""

import time
from datetime import UTC, datetime

EPOCH_MS = 1420070400000
_last = 0


def snowflake():
    global _last
    _last = max(_last + 1, (time.time_ns() // 10**6 - EPOCH_MS) << 22)
    return _last


def timestamp(snowflake):
    return datetime.fromtimestamp(((snowflake >> 22) + EPOCH_MS) / 1000, UTC).isoformat()


def as_text(snowflake):
    return None if snowflake is None else str(snowflake)
