"""A change to a repository: what code finds out about it, its card, and its push."""
