"""Moved."""

from kingclaw.teams.quant.portfolio.live.issuing import *  # noqa: F403
