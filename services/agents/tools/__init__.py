"""Management's tools, and those that any role may have. `services.agents.toolbox` says what a tool is."""
