"""His holdings, limits, strategies and tickets."""
