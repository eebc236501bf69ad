"""Skills: folders with a SKILL.md, which the chairman gives to roles."""
