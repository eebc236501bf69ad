"""Market data and the web: every request that the company makes to a site that is not a model or Discord."""
