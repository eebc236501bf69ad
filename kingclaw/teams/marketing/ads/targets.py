"""The targets in the chairman's own words. A clause is read whole or not at all."""

import re
import unicodedata
from typing import Literal

import msgspec

from kingclaw.teams.marketing.ads.lines import Platform

Metric = Literal["cpa", "cpc", "ctr", "roas", "spend_per_day"]
CEILINGS = ("cpa", "cpc", "spend_per_day")

_METRICS: dict[Metric, str] = {
    "cpa": "cpa|cost per (?:result|conversion)|每次成果成本|單次轉換費用|轉換成本",
    "cpc": "cpc|cost per click|單次點擊(?:成本|費用)|點擊成本",
    "ctr": "ctr|點擊率|點閱率",
    "roas": "roas|廣告投資報酬率|投報率",
    "spend_per_day": "daily (?:budget|spend)|每?[日天](?:預算|花費)",
}
_FILLER = r"[\s:=]|targets?|keep|of|is|should|must|be|stay|目標|希望|維持|控制|保持|[要需須為是在的]"
_BELOW = (
    r"<=?|≤|under|below|at most|up to|max|or less|less than"
    r"|低於|小於|不超過|不高於|不要超過|最多|上限|以[下內]"
)
_ABOVE = r">=?|≥|over|above|at least|min|or more|more than|高於|大於|不低於|至少|達到?|以上"
_CURRENCIES = {"TWD": r"nt\$?|ntd|twd|新?台幣|元", "USD": r"us\$|usd|美元|美金", "": r"\$"}
_MONEY = "|".join(_CURRENCIES.values())
_PLATFORMS: dict[Platform, str] = {
    "Meta": "meta|facebook|fb|臉書",
    "Google Ads": "google(?: ads)?",
    "TikTok": "tik ?tok",
    "Shopee": "shopee|蝦皮",
}


class Target(msgspec.Struct, frozen=True, omit_defaults=True):
    """With no currency, it is in the account's own."""

    metric: Metric
    value: float
    platform: Platform | None = None
    currency: str = ""


class Targets(msgspec.Struct, frozen=True):
    read: list[Target]
    unread: list[str]

    def of(self, platform: Platform, currency: str) -> dict[Metric, float]:
        """A platform's own target comes before a general one."""
        return {
            target.metric: target.value
            for target in sorted(self.read, key=lambda target: target.platform is not None)
            if target.platform in (None, platform) and target.currency in ("", currency)
        }


def read_targets(text: str) -> Targets:
    read: list[Target] = []
    unread = []
    for sentence in re.split(r"[;。\n]|\.(?!\d)", unicodedata.normalize("NFKC", text)):
        # What begins a sentence, such as a platform or a campaign's name, may bind the rest of it.
        platform, understood = None, True
        for clause in filter(None, map(str.strip, re.split(r",(?!\d{3})|、|\band\b|且", sentence))):
            rest = clause.casefold()
            for name, spellings in _PLATFORMS.items():
                if match := re.match(spellings, rest):
                    platform, understood, rest = name, True, rest[match.end() :]
            target = _target(rest, platform) if understood else None
            rival = target and next(
                (t for t in read if (t.metric, t.platform) == (target.metric, platform)), None
            )
            if target and not rival:
                read.append(target)
            else:
                unread.append(clause)
                understood = False
    return Targets(read, unread)


def _target(clause: str, platform: Platform | None) -> Target | None:
    for metric, names in _METRICS.items():
        words = f"(?:{_FILLER}|{_BELOW if metric in CEILINGS else _ABOVE})*"
        before, after = (
            (f"(?:{_MONEY})?",) * 2 if metric in CEILINGS else ("", "%" if metric == "ctr" else "[%x倍]?")
        )
        number = r"(?:\d{1,3}(?:,\d{3})+|\d{1,12})(?:\.\d+)?"
        if match := re.fullmatch(
            rf"{words}(?:{names}){words}({before}) ?({number}) ?({after}){words}", clause
        ):
            value = float(match[2].replace(",", "")) / (100 if match[3] == "%" else 1)
            if not value or (metric == "roas" and value > 50):  # a percentage without its sign, perhaps
                return None
            unit = match[3] or match[1]
            currency = next((code for code, signs in _CURRENCIES.items() if re.fullmatch(signs, unit)), "")
            return Target(metric, value, platform, currency)
    return None
