"""The words that label a row of totals."""

import re
import unicodedata

_SPACED = (
    r"(?:grand|sub|overall|report|account)[ -]?totals?|totals?|sum|average|totale|totaal|totalt|totales"
    r"|total (?:général|general|geral)|gesamt(?:summe|ergebnis)?|insgesamt|summe|toplam|łącznie|celkem"
    r"|yhteensä|итого|всего|jumlah|tổng(?: cộng| số)?|รวม(?:ทั้งหมด)?|ทั้งหมด|الإجمالي|المجموع"
)
_UNSPACED = r"[總总総合小共][計计]|[總总][和數数共額额]|加[總总]|[彙匯汇][總总]|平均|합계|총계|소계"
_WORD = f"(?:{_SPACED}|{_UNSPACED})"
_THINGS = r"(?:results?|rows?|records?|items?|campaigns?|(?:ad ?)?(?:groups?|sets?)|ads?)"
_COUNTED = r"\d[\d,]* ?[筆笔個个項项條条列行件]\D{0,8}"
_LABELS = (
    rf"{_WORD} ?(?::.*|\(.*\))?",  # Total: Account
    rf"{_WORD} (?:- |of |for )?(?:all|\d[\d,]*) {_THINGS}",  # Total of 2 results
    rf"(?:{_UNSPACED}|共) ?{_COUNTED}",  # 總計 2 筆結果
    rf"results from \d[\d,]* {_THINGS}|{_COUNTED}的(?:成果|成效|結果)",
)
_TOTAL = re.compile(rf"[\W_]*(?:{'|'.join(_LABELS)})[\W_]*")
_MENTION = re.compile(
    rf"\b(?:{_SPACED}|all|overall|summary|results?)\b|{_UNSPACED}|[總总]|全部|所有|整[體体]"
)


def is_total(label: str) -> bool:
    """`Total`, `總計：帳戶` or `Total of 2 results`, but not a name that only begins so."""
    return len(label) < 200 and bool(_TOTAL.fullmatch(_plain(label)))


def mentions_total(label: str) -> bool:
    """`Tea Total` or `All campaigns`: a total if its figures bear that out, and otherwise a name."""
    return bool(_MENTION.search(_plain(label)))


def _plain(label: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=[一-鿿]) (?=[一-鿿])", "", spaced)  # 合　計
