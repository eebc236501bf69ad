"""The log as readers see it: flows, their tasks and approvals, and transcripts."""
