"""The web console: pages on which the chairman sees what the company did, and decides."""
