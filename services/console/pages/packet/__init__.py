"""A packet: all of it, the source of each figure, and his decision."""
