"""What every process stands on: the log, the bus, settings, monitoring and child processes."""
