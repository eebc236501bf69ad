"""Reading an OpenClaw home. Nothing here changes it, or the company."""
