"""Moved."""

from kingclaw.teams.quant.portfolio.live.rules import *  # noqa: F403
