"""Ids say where they belong: flow `k3v9x2mq7d`, its task `k3v9x2mq7d-4`, a question that task asked
`k3v9x2mq7d-4-1`, and an approval `k3v9x2mq7d-a1`."""

import base64
import hashlib


def flow_id(key: str) -> str:
    """The same idempotency key always names the same flow."""
    return base64.b32encode(hashlib.sha256(key.encode()).digest()).decode().lower()[:10]


def report_key(flow: str) -> str:
    """The key of the turn in which the CEO reads this flow's result."""
    return f"report:{flow}"


def task_id(parent: str, number: int) -> str:
    return f"{parent}-{number}"


def approval_id(flow: str, number: int) -> str:
    return f"{flow}-a{number}"


def flow_of(any_id: str) -> str:
    return any_id.partition("-")[0]


def step_task_of(task: str) -> str:
    """The task at the top of a chain of questions."""
    return "-".join(task.split("-")[:2])


def flow_stream(flow: str) -> str:
    return f"flow-{flow}"


def task_stream(task: str) -> str:
    return f"task-{task}"
