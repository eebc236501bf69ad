"""Moved."""

from kingclaw.teams.quant.portfolio.live.upkeep import *  # noqa: F403
