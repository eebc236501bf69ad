"""A flow's repository: a stored snapshot and the edits in the log. Only a command needs a copy on disk."""
