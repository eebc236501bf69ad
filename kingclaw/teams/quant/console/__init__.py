"""What the team adds to the console, which alone imports the pages."""

from kingclaw.sdk.console import ConsolePage

EXTENSIONS = tuple(ConsolePage(name, f"{__name__}.{name}.page") for name in ("backtest", "portfolio"))
