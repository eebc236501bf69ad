"""Characters that a model reads and a screen does not show. He must see all that he confirms."""

import unicodedata

_PART_OF_TEXT = "\n\t\u200d"  # the last joins emoji
_FILLERS = "\u034f\u115f\u1160\u17b4\u17b5\u180b\u180c\u180d\u180f\u3164\uffa0"


def visible(text: str) -> str:
    """With each such character written as its number."""
    return text.translate({ord(each): f"<U+{ord(each):04X}>" for each in set(text) if _is_hidden(each)})


def _is_hidden(character: str) -> bool:
    if "\U0001f000" <= character <= "\U0001faff":  # emoji, of which Python knows only the older
        return False
    is_selector = "\ufe00" <= character < "\ufe0e" or "\U000e0100" <= character <= "\U000e01ef"
    is_control = unicodedata.category(character).startswith("C") and character not in _PART_OF_TEXT
    return is_selector or is_control or character in _FILLERS
