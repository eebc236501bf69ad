"""A company: the core's files, those of each installed team, and the home's on top of them."""
