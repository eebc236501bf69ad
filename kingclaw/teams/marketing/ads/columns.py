"""Finding the header of an ad export, and what each of its columns means."""

import re
import unicodedata

from kingclaw.errors import BadInput
from kingclaw.lib.tables import SEARCHED_ROWS, Header, Row, Table, candidates, heading, settle
from kingclaw.teams.marketing.ads.lines import Platform

# Of each of these groups, only the first that a file has is read.
LEVELS = ("campaign", "ad_set", "ad")
CLICKS = ("link_clicks", "clicks", "unique_link_clicks")
CONVERSIONS = ("conversions", "results", "purchases", "leads")
_VALUES = ("value", "roas")

_VOCABULARY = {
    "campaign": "campaignname 行銷活動名稱 廣告活動名稱 | campaign 行銷活動 廣告活動 广告系列名称 广告系列",
    "ad_set": "adsetname 廣告組合名稱 adgroup 廣告群組",
    "ad": "adname 廣告名稱",
    "campaign_id": "campaignid 行銷活動編號 廣告活動id 行銷活動id",
    "account": "accountname account 帳號名稱 帳戶名稱 帳戶",
    "day": "day 天數 日 天 | date 日期",
    "start": "reportingstarts 分析報告開始 報告開始 报告开始日期",
    "end": "reportingends 分析報告結束 報告結束 报告结束日期",
    "spend": "amountspent 花費金額 已花費金額 已花费金额 | cost 費用 费用 | spend 花費",
    "currency": "currencycode currency 貨幣代碼 貨幣 幣別",
    "impressions": "impressions impr 曝光次數 曝光 曝光數 展示次数",
    "link_clicks": "linkclicks 連結點擊次數",
    "clicks": "clicks clicksall 點擊 點擊次數 點擊次數全部 点击次数",
    "unique_link_clicks": "uniquelinkclicks 不重複連結點擊次數 不重複的連結點擊次數",
    "conversions": "conversions 轉換 轉換次數 转化次数",
    "results": "results 成果",
    "goal": "resultindicator 成果指標 | resulttype 成果類型",
    "purchases": "purchases 購買次數 | websitepurchases 網站購買 網站購買次數",
    "leads": "leads 潛在顧客 潛在顧客人數",
    "value": "convvalue conversionvalue 轉換價值 purchasesconversionvalue purchaseconversionvalue 購買轉換值 "
    "| websitepurchasesconversionvalue 網站購買轉換值",
    "roas": "purchaseroasreturnonadspend 購買roas廣告投資報酬率 | purchaseroas convvaluecost 轉換價值費用",
}
_MARKS: dict[Platform, str] = {
    "Meta": "amountspent 花費金額 已花費金額 已花费金额 reportingstarts 分析報告開始 adsetname linkclicks",
    "Google Ads": "cost 費用 费用 impr",
}
_BREAKDOWNS = "adsetname adname age gender placement platform 廣告組合名稱 廣告名稱 年齡 性別 版位 平台"
_CURRENCY = re.compile(r"\((?!all)([a-z]{3})\)", re.I)


def holds_ads(table: Table) -> bool:
    # Meta's workbooks show the same report twice: laid out with subtotals, and as plain rows.
    return table.sheet != "Formatted Report" and _header_row(table) is not None


def find_header(table: Table) -> Header:
    if not (row := _header_row(table)):
        raise BadInput(
            "found no header of an ad export, which names a campaign, its spend, and impressions or clicks"
        )
    found = _meanings(row)
    for group in (LEVELS, CLICKS, CONVERSIONS, _VALUES):
        for unread in [meaning for meaning in group if meaning in found][1:]:
            del found[unread]
    for unread in (("start", "end") if "day" in found else ()) + (() if "results" in found else ("goal",)):
        found.pop(unread, None)
    if ("start" in found) != ("end" in found):
        raise BadInput(
            f"line {row.line}: only one of Reporting starts and Reporting ends is there; export both"
        )
    return settle(table, row, found, "keep one of them, and export without a comparison period")


def platform_of(header: Header) -> Platform:
    headings = {*_headings(header.row)}
    return next((platform for platform, marks in _MARKS.items() if headings & {*marks.split()}), "unknown")


def currency_of(header: Header) -> str:
    """As in `Amount spent (TWD)`, or empty."""
    match = _CURRENCY.search(unicodedata.normalize("NFKC", header.row[header.columns["spend"]]))
    return match[1].upper() if match else ""


def names_ads(header: Header) -> bool:
    return bool(_meanings(header.row).keys() & LEVELS[1:])


def breakdowns(header: Header) -> list[int]:
    return [index for index, name in enumerate(_headings(header.row)) if name in _BREAKDOWNS.split()]


def _header_row(table: Table) -> Row | None:
    for row in table.rows[:SEARCHED_ROWS]:
        found = _meanings(row).keys()
        if "spend" in found and found & LEVELS and found & {"impressions", *CLICKS, *CONVERSIONS}:
            return row
    return None


def _meanings(row: Row) -> dict[str, list[int]]:
    return candidates(_headings(row), _VOCABULARY)


def _headings(row: Row) -> list[str]:
    """Brackets count, unless they hold a currency: `Conversions (by conv. time)` is another column."""
    cells = (_CURRENCY.sub("", unicodedata.normalize("NFKC", cell)) for cell in row.cells)
    return [heading(re.sub(r"[()\[\]]", "", cell)) for cell in cells]
