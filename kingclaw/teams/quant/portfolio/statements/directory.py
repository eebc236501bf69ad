"""Which security he means, by the exchanges' lists of codes and names."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from kingclaw.sdk import BadInput, Words
from kingclaw.teams.quant.portfolio.entries import spell
from kingclaw.teams.quant.portfolio.statements.listings import LISTS, Listed, Listings
from kingclaw.teams.quant.portfolio.statements.spelling import CODE, Security, plain

FetchListings = Callable[[], Awaitable[Listings]]
_SUGGESTED = 5


class Found(NamedTuple):
    symbol: str
    doubt: str = ""  # in his language


class Directory:
    """`listed` is by symbol. `known` are the ledger's symbols, whose spelling comes first."""

    def __init__(
        self, listed: Mapping[str, Listed], known: Collection[str], words: Words, is_whole: bool = True
    ) -> None:
        self.listed, self.known, self.words, self.is_whole = listed, known, words, is_whole
        self._names = {symbol: _comparable(each.name) for symbol, each in listed.items()}

    def name_of(self, symbol: str) -> str:
        listed = self.listed.get(symbol) or self.listed.get(_on_other_board(symbol))
        return listed.name if listed else ""

    def find(
        self, security: Security, *, is_brokers: bool = False, is_otc: bool = False, is_answer: bool = False
    ) -> Found:
        """BadInput is a question for him. A broker's own code and name count even if neither is listed.

        With `is_answer`, the code is what he has said that the name stands for.
        """
        code, name = security
        if not code:
            return Found(self._by_name(name))
        if taiwanese := re.fullmatch(r"(\d{2,6}[A-Z]?)(?:\.(TWO?))?", code):
            found = self._by_code(taiwanese[1], taiwanese[2] or ("TWO" if is_otc else ""), name)
            if found is None:
                found = self._unlisted(taiwanese[1], taiwanese[2], is_otc, is_brokers and bool(name))
        else:
            found = Found(spell(re.sub(r"^([A-Z]+) ([ABC])$", r"\1-\2", code), self.words))
        others = [] if is_answer else self._called(name)
        if others and not any(_same_code(found.symbol, other) for other in others):
            given, meant = self._label(found.symbol), self._labels(others)
            raise BadInput(self.words("statement.other_name", name=name[:30], given=given, meant=meant))
        listed_as = _comparable(self.name_of(found.symbol))
        if name and listed_as and not _is_short_for(*sorted((_comparable(name), listed_as), key=len)):
            doubt = self.words("statement.unlike_name", name=name[:30], given=self._label(found.symbol))
            return Found(found.symbol, doubt)
        return found

    def _by_name(self, name: str) -> str:
        if len(exact := self._called(name)) == 1:
            return self._spelt(exact[0])
        if not name:
            raise BadInput(self.words("statement.no_security"))
        if not (self.is_whole or exact):
            raise BadInput(self.words("statement.no_lists", name=name[:30]))
        wanted = _comparable(name)
        like = exact or [symbol for symbol, each in self._names.items() if _is_short_for(wanted, each)]
        key = "statement.which_name" if like else "statement.unknown_name"
        raise BadInput(self.words(key, name=name[:30], meant=self._labels(like)))

    def _by_code(self, code: str, board: str, name: str) -> Found | None:
        """A spreadsheet makes 50 of 0050, and of 006208 the code of another company."""
        codes = [code] if code.startswith("0") or code[-1].isalpha() else [code, f"00{code}"]
        fitting = [f"{each}.{suffix}" for each in codes for suffix in LISTS]
        found = [*dict.fromkeys(self._spelt(each) for each in fitting if self._exists(each))]
        if len(found) > 1:
            named = [each for each in found if name and _comparable(self.name_of(each)) == _comparable(name)]
            found = named or [each for each in found if each == f"{code}.{board}"] or found
        if len(found) > 1:
            raise BadInput(self.words("statement.which_name", name=code, meant=self._labels(found)))
        return Found(found[0]) if found else None

    def _unlisted(self, code: str, board: str | None, is_otc: bool, is_vouched: bool) -> Found:
        code = code if re.fullmatch(CODE, code) else f"00{code}"
        if self.is_whole and not is_vouched:
            raise BadInput(self.words("statement.unknown_code", code=code))
        symbol = f"{code}.{board or ('TWO' if is_otc else 'TW')}"
        key = "statement.unlisted" if self.is_whole else "statement.unchecked"
        return Found(symbol, self.words(key, symbol=symbol))

    def _exists(self, symbol: str) -> bool:
        return symbol in self.listed or symbol in self.known

    def _spelt(self, symbol: str) -> str:
        """A company that moves from one exchange to the other stays one holding."""
        other = _on_other_board(symbol)
        return other if other in self.known and symbol not in self.known else symbol

    def _called(self, name: str) -> list[str]:
        wanted = _comparable(name)
        return [symbol for symbol, each in self._names.items() if each == wanted] if wanted else []

    def _label(self, symbol: str) -> str:
        return f"{self.name_of(symbol)} {symbol}".strip()

    def _labels(self, symbols: list[str]) -> str:
        nearest = sorted(symbols, key=lambda symbol: (symbol not in self.known, len(self.name_of(symbol))))
        return self.words("statement.or").join(map(self._label, nearest[:_SUGGESTED]))


async def load_directory(
    fetch: FetchListings, words: Words, known: Collection[str], wanted: Iterable[tuple[str, ...]]
) -> Directory:
    """The exchanges are not asked about foreign tickers. Without their lists, it knows only `known`."""
    if not any(re.search(r"^\d|[一-鿿]", part) for security in wanted for part in security):
        return Directory({}, known, words, is_whole=False)
    listings = await fetch()
    return Directory(listings.listed, known, words, listings.is_whole)


def _comparable(name: str) -> str:
    """* marks an unusual par value, and -創 the innovation board. -KY is part of a name."""
    return re.sub(r"-[創戰]$|[*\s-]", "", plain(name).casefold().replace("臺", "台"))


def _is_short_for(short: str, name: str) -> bool:
    rest = iter(name)
    return all(character in rest for character in short)


def _on_other_board(symbol: str) -> str:
    return symbol.removesuffix("O") if symbol.endswith(".TWO") else f"{symbol}O"


def _same_code(one: str, other: str) -> bool:
    return one in (other, _on_other_board(other))
