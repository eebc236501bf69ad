"""The life of one embedded server, shared by all the processes that use a home.

Three file locks in the server's folder say what is going on. The kernel frees each when its holders
die, so neither a crash nor a reboot can leave one stale:

    control.lock   held by whoever is starting, joining, leaving or stopping the server
    users.lock     shared by its users; the last to leave stops the server
    server.pid     held by the server's own processes; the pid in it counts only while it is held
"""

import errno
import fcntl
import os
import secrets
import signal
import socket
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import msgspec
import psutil

from kingclaw.errors import BadInput, Unavailable, unknown
from kingclaw.local.commands import tail
from kingclaw.local.files import explained, is_locked, locked, open_private, write_private
from kingclaw.platform.disk import MB, DiskFull, room_at, size

HOST = "127.0.0.1"
BALLAST = "ballast"  # a file beside the servers' folders that only keeps some room for when the disk is full

# Below the range that outgoing connections draw from, so a port stays free while its server restarts.
_PORTS = range(20000, 32000)
_START_SECONDS = 120
_STOP_SECONDS = 20
_ROOM_TO_START = 20 * MB  # Postgres may need a new segment of its write-ahead log
_ROOM_TO_RECOVER = 64 * MB


class State(msgspec.Struct):
    port: int = 0
    passwords: dict[str, str] = {}
    # False from the beginning of a stop to the end of a start: a server left in between is not adopted.
    ready: bool = False


class Server(ABC):
    title: ClassVar[str]
    users: ClassVar[tuple[str, ...]]
    ready_line: ClassVar[bytes]
    gives_up_line: ClassVar[bytes] = b""  # if a full disk leaves it running, but of no use until a restart

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.store = folder / "store"
        self._pid_file = folder / "server.pid"
        self._log = folder / "server.log"
        self._state_file = folder / "state.json"
        self._users_lock = folder / "users.lock"
        self._membership: BinaryIO | None = None
        self._last_seen: psutil.Process | None = None
        self._ran_out = False

    @abstractmethod
    def prepare(self, passwords: dict[str, str], lock: BinaryIO) -> None:
        """Make the files ready for a start with these logins. No process of the server is running."""

    @abstractmethod
    def command(self, port: int) -> list[str | Path]: ...

    @abstractmethod
    def process_options(self) -> dict[str, Any]:
        """The working folder, environment and user, as `subprocess.Popen` takes them."""

    @contextmanager
    def use(self) -> Iterator[None]:
        """Keep the server running for the length of the block, starting or adopting it as needed."""
        try:
            with self._control("start") as lock:
                self._membership = open_private(self._users_lock)
                fcntl.flock(self._membership, fcntl.LOCK_SH)
                self._start_unless_serving(lock)
            yield
        finally:
            self._leave()

    def ensure(self) -> None:
        """Restart the server if it has died."""
        if self._is_deleted():
            raise Unavailable(f"{self.folder} was deleted while {self.title} was using it")
        if self._membership:
            with self._control("restart") as lock:
                # Another thread may have left while this one waited for the lock.
                if self._membership:
                    self._start_unless_serving(lock)

    def address(self, user: str) -> str:
        """The `password@host:port` of a URL for `user`."""
        if user not in self.users:
            raise BadInput(unknown(f"{self.title} user", user, self.users))
        state = self._load()
        if not self._membership or user not in state.passwords:
            raise Unavailable(f"the embedded {self.title} has not been started")
        return f"{state.passwords[user]}@{HOST}:{state.port}"

    def recorded_pid(self) -> int | None:
        """The pid of the latest start, whether or not that process still lives."""
        try:
            return int(self._pid_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    @contextmanager
    def _control(self, verb: str) -> Iterator[BinaryIO]:
        try:
            with explained(f"{verb} {self.title}"):
                self.folder.mkdir(mode=0o700, exist_ok=True)
                with locked(self.folder / "control.lock") as lock:
                    yield lock
        except Unavailable as error:
            # Postgres's own words would tell him to restore a backup, and so to lose what it holds.
            if os.strerror(errno.ENOSPC) in str(error) or room_at(self.folder).free < _ROOM_TO_RECOVER:
                raise self._disk_full() from None
            raise

    def _disk_full(self) -> DiskFull:
        return DiskFull(
            f"{self.title} cannot run, since the disk that holds {self.folder.parent} is full "
            f"({size(room_at(self.folder).free)} free). Nothing stored is lost: free some space elsewhere on "
            "that disk, and delete nothing in that folder"
        )

    def _leave(self) -> None:
        deleted = self._is_deleted()
        membership, self._membership = self._membership, None
        if not membership:
            return
        with membership:
            if deleted:
                # The pid file is gone too, so nobody else could stop it, and there is no data to save.
                _send(self._last_seen, signal.SIGKILL)
                return
            with self._control("stop"):
                fcntl.flock(membership, fcntl.LOCK_UN)
                if not is_locked(self._users_lock):
                    self._stop()

    def _is_deleted(self) -> bool:
        with suppress(ValueError):  # another thread has just left, and closed the file
            if membership := self._membership:
                return os.fstat(membership.fileno()).st_nlink == 0
        return False

    def _start_unless_serving(self, lock: BinaryIO) -> None:
        state = self._load()
        is_running = state.ready and state.passwords.keys() >= set(self.users) and self._process()
        if not is_running or self._has_given_up():
            self._start(state, lock)
        self._last_seen = self._process()

    def _has_given_up(self) -> bool:
        """For lack of space, which there is again. On a full disk it may have been unable to log that."""
        if not self.gives_up_line:
            return False
        free = room_at(self.folder).free
        self._ran_out = self._ran_out or free < MB
        with suppress(FileNotFoundError):
            return free >= _ROOM_TO_RECOVER and (
                self._ran_out or self.gives_up_line in self._log.read_bytes()
            )
        return False

    def _start(self, state: State, lock: BinaryIO) -> None:
        self._stop()
        if room_at(self.folder).free < _ROOM_TO_RECOVER:
            self.folder.with_name(BALLAST).unlink(missing_ok=True)
        if room_at(self.folder).free < _ROOM_TO_START:
            raise self._disk_full()
        state.ready = self._ran_out = False
        state.passwords = {user: secrets.token_hex(16) for user in self.users} | state.passwords
        self.prepare(state.passwords, lock)
        try:
            state.port = self._launch_on_free_port(state.port)
            state.ready = True
            self._save(state)
        except BaseException:
            self._stop()
            raise

    def _launch_on_free_port(self, port: int) -> int:
        for _ in range(3):
            while not port or not _is_free(port):
                port = secrets.choice(_PORTS)
            if self._launch(port):
                return port
            self._stop()
            # Only a port that someone took between the check and the bind is worth another try.
            if _is_free(port):
                break
        said = tail(self._log.read_text("utf-8", "replace"))
        raise Unavailable(f"{self.title} did not start. The end of {self._log}:\n{said}")

    def _launch(self, port: int) -> bool:
        with suppress(FileNotFoundError):
            self._log.replace(self.folder / "previous.log")
        with open_private(self._pid_file) as pid_file, open_private(self._log) as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            pid_file.truncate(0)
            # The locked file is the server's stdin, so it holds the lock for life. It writes its own
            # pid there: if we did, being killed just before would leave a server that nobody can stop.
            process = subprocess.Popen(
                ["/bin/sh", "-c", 'echo $$ >&0 && exec "$@"', "sh", *self.command(port)],
                stdin=pid_file,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.process_options(),
            )
        reaper = threading.Thread(target=process.wait, daemon=True)
        reaper.start()
        settled = _wait(
            lambda: not reaper.is_alive() or self.ready_line in self._log.read_bytes(), _START_SECONDS
        )
        return settled and reaper.is_alive()

    def _stop(self) -> None:
        # On a full disk the write fails, and the server must stop all the same.
        with suppress(OSError):
            if (state := self._load()).ready:
                self._save(msgspec.structs.replace(state, ready=False))
        # One that was launched a moment ago has yet to write its pid.
        _wait(lambda: bool(self.recorded_pid()) or not is_locked(self._pid_file), _STOP_SECONDS)
        # Both servers take SIGINT as "drop the clients, flush and exit".
        for signum in (signal.SIGINT, signal.SIGKILL):
            _send(self._process(), signum)
            if _wait(lambda: not is_locked(self._pid_file), _STOP_SECONDS):
                return
        raise Unavailable(
            f"{self.title} left a process that will not exit; end the one that has {self._pid_file} open"
        )

    def _process(self) -> psutil.Process | None:
        """The server's main process, if it lives. Its children may hold the lock for a moment after it."""
        if is_locked(self._pid_file) and (pid := self.recorded_pid()):
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE:
                    return process
        return None

    def _load(self) -> State:
        try:
            return msgspec.json.decode(self._state_file.read_bytes(), type=State)
        except (FileNotFoundError, msgspec.DecodeError):
            # Nothing in it is precious: the next start picks a port and sets new passwords.
            return State()

    def _save(self, state: State) -> None:
        write_private(self._state_file, msgspec.json.encode(state))


def _send(process: psutil.Process | None, signum: int) -> None:
    if process:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signum)


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
