"""Reading a file that a person named."""

from pathlib import Path

from kingclaw.errors import BadInput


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
