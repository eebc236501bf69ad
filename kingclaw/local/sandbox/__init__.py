"""Runs commands that nobody has vouched for, cut off from the host. `run.py` is the way in."""
