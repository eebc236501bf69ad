"""How brokers and people write a side, a currency, a security and a signed number. No I/O."""

import re
import unicodedata
from typing import Literal, NamedTuple

from kingclaw.teams.quant.portfolio.statements.blocks import Unit

Action = Literal["buy", "sell", "dividend", "withheld", "interest", "charge", "transfer", "stock_dividend"]

# The first that fits counts.
_ACTIONS: dict[Action, str] = {
    "withheld": r"nra tax|nra withh|foreign tax|withholding|預扣稅",
    "stock_dividend": r"配股|股票股利|除權$|stock div",
    "dividend": r"dividend|\bdiv\b|cap gain|除息|配息|股息|現金股利|^股利$",
    "interest": r"interest|利息",
    "charge": r"\bfees?$",
    "transfer": r"deposit|withdraw|wire|moneylink|^journal$|^other$|^ach$|funds|[入出]金|[存提]款",
    "buy": r"^(?!.*[賣卖]).*[買买]|^(b|bot|bought|buy\b.*|you bought.*|reinvest shares)$|回補|定期定額$",
    "sell": r"^(?!.*[買买]).*[賣卖]|^(s|sld|sold|sell\b.*|you sold.*|short( sell)?)$|放空",
}
_CURRENCIES = {
    "TWD": "新?[台臺]幣|NTD|NT\\$?",
    "USD": "美[元金]|US\\$",
    "HKD": "港[幣元]",
    "JPY": "日[圓元幣]",
    "CNY": "人民幣|RMB",
    "EUR": "歐元",
}
_UNITS: dict[Unit, str] = {"lots": r"張|张|lots?", "shares": r"股|shares?"}
CODE = r"\d{4,6}[A-Z]?"
_SYMBOL = rf"(?:{CODE}(?:\.[A-Z]{{1,3}})?|[A-Z]{{1,5}}(?:[.-][A-Z]{{1,2}})?)"
_BOTH = (
    rf"(?P<name>.+?) ?\((?P<code>{_SYMBOL})\)",
    rf"\(?(?P<code>{CODE}(?:\.TWO?)?)(?:[ )/_-]+|(?=[一-鿿]))(?P<name>.+?)",
    rf"(?P<name>.+?)[ /](?P<code>{CODE}(?:\.TWO?)?)",
)


class Security(NamedTuple):
    """As it was written. Either may be empty."""

    code: str
    name: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))[:60]


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def read_action(text: str) -> Action | None:
    text = plain(text).casefold()
    return next((action for action, pattern in _ACTIONS.items() if re.search(pattern, text)), None)


def is_short_sale(text: str) -> bool:
    return bool(re.search(r"融券|借券|(?<![證现現])券賣|^券$|放空|short", text, re.I))


def is_on_margin(text: str) -> bool:
    return bool(re.search(r"融資|資[買賣]|^資$|券買", text)) or is_short_sale(text)


def read_currency(text: str) -> str | None:
    text = plain(text).upper()
    named = (code for code, pattern in _CURRENCIES.items() if re.fullmatch(pattern, text))
    return next(named, text if re.fullmatch(r"[A-Z]{3,4}", text) else None)


def read_security(code: str, name: str) -> Security:
    """Either cell may hold both: 台積電(2330), or 2330 台積電."""
    code, name = (re.sub(r'^=?["\']|"$', "", plain(cell)) for cell in (code, name))
    for pattern in _BOTH:
        if both := re.fullmatch(pattern, code or name):
            return Security(both["code"], both["name"].strip("()"))
    if re.search(r"[一-鿿]", code):
        return Security("", code)
    if not code and re.fullmatch(rf"\d{{2,3}}|{_SYMBOL}", name):
        return Security(name, "")
    return Security(code.upper().removesuffix(".0"), name)


def split_unit(text: str) -> tuple[str, Unit | None]:
    for unit, pattern in _UNITS.items():
        if counted := re.fullmatch(rf"(.+?) ?(?:{pattern})", plain(text), re.I):
            return counted[1], unit
    return text, None


def signed(text: str) -> str:
    """Accountants' (1,200) and 1,200- as -1,200, and without the marks 元, (收) and (付)."""
    text = re.sub(r" ?(\([收付]\)|元)$", "", plain(text).lstrip("'").replace("−", "-"))
    if negative := re.fullmatch(r"\((.+)\)|(.*\d)-|\$-(.+)", text):
        return f"-{negative[1] or negative[2] or negative[3]}"
    return text
