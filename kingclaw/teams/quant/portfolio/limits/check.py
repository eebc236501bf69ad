from kingclaw.teams.quant.portfolio.check import broken, check, over, quotes_needed, what_if  # noqa: F401
