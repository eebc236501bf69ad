"""Setting his limits, and holding the research of the team to them and to what he holds."""
