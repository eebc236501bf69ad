"""What a running process tells its operator: probes, metrics and log lines."""
