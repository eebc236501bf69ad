"""Moved."""

from kingclaw.teams.quant.portfolio.live.position import *  # noqa: F403
