from kingclaw.teams.quant.portfolio.risk.extensions import EXTENSIONS  # noqa: F401
