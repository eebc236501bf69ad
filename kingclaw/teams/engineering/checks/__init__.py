"""Checks on files that a model wrote. Nothing here runs them outside the sandbox."""

from typing import Literal

from proto.base import Record

Status = Literal["passed", "failed", "not_run"]


class Check(Record, frozen=True):
    kind: Literal["syntax", "test", "command"]
    name: str
    status: Status
    detail: str = ""
