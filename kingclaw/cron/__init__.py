"""Schedules and the state of jobs, for the scheduler and for those who read its work."""
