"""Asking at the terminal. Answers may also come from a pipe, one to a line."""

import getpass
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from kingclaw.channels.terminal import Terminal
from kingclaw.errors import BadInput
from kingclaw.platform.text import printable

_YES, _NO = ("y", "yes", "是", "好", "要", "對"), ("n", "no", "否", "不", "不要", "不是")


class Questions:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal, self.words = terminal, terminal.words

    def say(self, key: str, /, style: str = "", **values: object) -> None:
        self.terminal.line(self.words(key, command=self.terminal.command, **values), style)

    def heading(self, key: str) -> None:
        self.terminal.line()
        self.say(key, "bold")

    def text(self, key: str, default: str | None = None) -> str:
        """Without a default, it asks until there is an answer."""
        prompt = self.words(key) + (f" [{default}]" if default else "")
        while not (answer := self._read(prompt)) and default is None:
            pass
        return answer or default or ""

    def secret(self, key: str, kept: str | None, /, **values: object) -> str:
        """Neither what he types nor what is kept is shown."""
        hint = self.words("setup.hidden_or_kept" if kept else "setup.hidden")
        return self._read(self.words(key, **values) + hint, hidden=True) or kept or ""

    def confirm(self, key: str, /, *, default: bool = True, **values: object) -> bool:
        prompt = f"{self.words(key, **values)} [{'Y/n' if default else 'y/N'}]"
        while (answer := self._read(prompt).lower()) not in ("", *_YES, *_NO):
            self.say("setup.yes_or_no", "yellow")
        return answer in _YES if answer else default

    def choose(self, key: str, choices: Sequence[str], default: int = 0) -> int:
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        for number, choice in numbered.items():
            self.terminal.line(f"  {number}. {choice}")
        while (answer := self.text(key, str(default + 1))) not in numbered:
            self.say("setup.a_number", "yellow", most=len(choices))
        return int(answer) - 1

    def _read(self, prompt: str, *, hidden: bool = False) -> str:
        prompt = printable(prompt + self.words("mark.colon"))
        try:
            if hidden and sys.stdin.isatty():
                typed = getpass.getpass(prompt)
            else:
                with suppress(ImportError):
                    import readline  # noqa: F401  (arrow keys, and erasing a wide character)
                typed = input(prompt)
        except (EOFError, UnicodeDecodeError):
            print()
            raise BadInput(
                f"no answer came; what was checked is saved, and `{self.terminal.command} setup` goes on"
            ) from None
        if not sys.stdin.isatty():
            print()
        # A Chinese input method types full-width digits and letters.
        return unicodedata.normalize("NFKC", typed).strip()
