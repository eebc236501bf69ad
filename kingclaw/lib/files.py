"""Reading a file that a person named."""

from pathlib import Path

import charset_normalizer

from kingclaw.errors import BadInput


def decode(data: bytes) -> str | None:
    """The text of a file in UTF-8, UTF-16 or Big5, or None if it is none of them."""
    # Columns of digits and punctuation look like noise to the default threshold.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp950"], threshold=10
    ).best()
    return None if match is None else str(match)


def read_file(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        size = f"{limit >> 20} MiB" if limit >= 2**20 else f"{limit >> 10} KiB"
        raise BadInput(f"{path} is larger than the limit of {size}")
    return content


def read_text(path: Path, limit: int) -> str:
    """UTF-8, with or without the mark that Notepad puts first."""
    try:
        text = read_file(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8; save it again as UTF-8") from None
    if "\x00" in text:
        raise BadInput(f"{path} is not UTF-8 text; save it again as UTF-8")
    return text.replace("\r\n", "\n")


def write_file(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
