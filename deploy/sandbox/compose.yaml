# Lets the roles' containers make a sandbox for commands. It loosens them: read docs/operator/sandbox.md first.
#   docker compose -f compose.yaml -f sandbox/compose.yaml up -d
services:
  agents: &sandbox
    security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]
  reviewer: *sandbox
