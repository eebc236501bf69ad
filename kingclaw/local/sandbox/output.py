"""What a command prints. Its head and its tail are kept, and the rest is only counted."""

from kingclaw.local.sandbox.launch import STARTED
from kingclaw.platform.child import IN_A_KEY, OUTPUT_BYTES

_LONGEST_KEY = 256


class Output:
    def __init__(self, kept_bytes: int) -> None:
        self.started, self.total = False, 0
        self._head_bytes = kept_bytes // 3  # a test run says most at its end
        self._tail_bytes = kept_bytes - self._head_bytes
        self._before, self._head, self._tail = b"", bytearray(), bytearray()

    def add(self, data: bytes) -> None:
        if not self.started:
            before, mark, data = (self._before + data).partition(STARTED)
            self._before, self.started = before[-OUTPUT_BYTES:], bool(mark)
        self.total += len(data)
        room = self._head_bytes - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._tail) - self._tail_bytes)]

    @property
    def complaint(self) -> str:
        """What the sandbox itself said before the command began."""
        return self._before.decode(errors="replace").strip()

    @property
    def text(self) -> str:
        head, tail = self._head, self._tail
        if self.total > len(head) + len(tail):
            # Half a secret would not be recognised, so no word is left cut.
            head = head[:-_LONGEST_KEY] + head[-_LONGEST_KEY:].rstrip(IN_A_KEY)
            tail = tail[:_LONGEST_KEY].lstrip(IN_A_KEY) + tail[_LONGEST_KEY:]
            head += f"\n[... {self.total - len(head) - len(tail):,} bytes left out ...]\n".encode()
        return (head + tail).decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
