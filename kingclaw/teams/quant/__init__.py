"""Market research, strategies and their backtests, and trading on paper."""
