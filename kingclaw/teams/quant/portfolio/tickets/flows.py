"""Moved."""

from kingclaw.teams.quant.portfolio.live.flows import *  # noqa: F403
