"""Currencies, and the quotes that turn them into the base."""

from kingclaw.teams.quant.portfolio.events import BASE

_DOLLARS = ("USDT", "USDC", "FDUSD")
CURRENCIES = (
    BASE,
    "USD",
    "EUR",
    "GBP",
    "JPY",
    "CHF",
    "CAD",
    "AUD",
    "NZD",
    "CNY",
    "HKD",
    "SGD",
    "KRW",
    *_DOLLARS,
)


def rate_symbol(currency: str) -> str:
    """Yahoo's name for the price of one unit. A stablecoin counts as a dollar."""
    return f"{'USD' if currency in _DOLLARS else currency}{BASE}=X"
