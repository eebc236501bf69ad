"""A backtest as a chart that he can explore, with its trades."""
