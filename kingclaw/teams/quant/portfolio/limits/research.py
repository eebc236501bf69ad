from kingclaw.teams.quant.portfolio.risk.research import backtest_breaches, followed, for_packet  # noqa: F401
