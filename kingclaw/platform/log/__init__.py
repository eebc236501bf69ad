"""The Postgres event log: one way to write it, one way to read it."""
