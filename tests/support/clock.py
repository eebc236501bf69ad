"""A wrong clock for chosen processes, by libfaketime. The machine's own is never touched."""

import time
from datetime import timedelta

from kingclaw.local.binaries import debian_root
from kingclaw.local.postgres import Postgres


class ShiftedClock:
    """Processes that were started with `environ` see each `shift` at once. Timers are not affected.

    Two limits of libfaketime 0.9.10: Python's `time.sleep` fails, and a signal handler that interrupts a wait
    sees the true time. So a Postgres that is behind ends idle transactions and sessions too early.
    """

    def __init__(self, folder):
        self._file = folder / f"clock-{time.monotonic_ns()}"
        self.shift(timedelta(0))
        library = next(debian_root("libfaketime", "libfaketime", "libfaketime").rglob("libfaketimeMT.so.1"))
        self.environ = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "FAKETIME_DISABLE_SHM": "1",
            "NO_FAKE_STAT": "1",
        }

    def shift(self, by):
        """From the true time."""
        draft = self._file.with_suffix(".draft")
        draft.write_text(f"{by.total_seconds():+.0f}")
        draft.chmod(0o644)
        draft.replace(self._file)

    def govern_postgres(self, monkeypatch):
        """For each embedded Postgres that this process starts. Its user must be able to enter the folder."""
        plain = Postgres.process_options

        def shifted(server):
            options = plain(server)
            return options | {"env": options["env"] | self.environ}

        monkeypatch.setattr(Postgres, "process_options", shifted)
