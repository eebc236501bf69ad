"""Prices, statistics, levels and backtests: a plain library that knows no services."""
