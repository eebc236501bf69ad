"""Moved."""

from kingclaw.teams.quant.portfolio.live.types import *  # noqa: F403
