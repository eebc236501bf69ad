"""The system's own way to keep a user's programs running: systemd or launchd."""

import sys

from kingclaw.local.supervisors.base import Supervisor
from kingclaw.local.supervisors.launchd import Launchd
from kingclaw.local.supervisors.systemd import Systemd


def supervisor() -> Supervisor:
    return Launchd() if sys.platform == "darwin" else Systemd()
