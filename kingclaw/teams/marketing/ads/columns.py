"""Finding the header of an ad export, and what each of its columns means."""

import re
import unicodedata

from kingclaw.errors import BadInput
from kingclaw.lib.tables import (
    SEARCHED_ROWS,
    Header,
    OtherKind,
    Row,
    Table,
    candidates,
    heading,
    is_missing,
    settle,
)

# Of each of these groups, only the first that a file has is read.
LEVELS = ("campaign", "ad_set", "ad")
CLICKS = ("link_clicks", "clicks", "unique_link_clicks")
CONVERSIONS = ("conversions", "results", "purchases", "leads")
_VALUES = ("value", "roas")

_VOCABULARY = {
    "campaign": "campaignname 行銷活動名稱 廣告活動名稱 推廣系列名稱 廣告系列名稱 推广系列名称 "
    "| campaign 行銷活動 廣告活動 广告系列名称 广告系列 系列名称",
    "ad_set": "adsetname 廣告組合名稱 adgroup 廣告群組 | adgroupname 廣告群組名稱 廣告組名稱 广告组名称",
    "ad": "adname 廣告名稱 广告名称 | adproductname 廣告商品名稱 广告商品名称",
    "campaign_id": "campaignid 行銷活動編號 廣告活動id 行銷活動id 推廣系列id 推广系列id",
    "account": "accountname account 帳號名稱 帳戶名稱 帳戶 账户名称",
    "day": "day 天數 日 天 byday 按天 按日 | date 日期",
    "start": "reportingstarts 分析報告開始 報告開始 报告开始日期",
    "end": "reportingends 分析報告結束 報告結束 报告结束日期",
    "spend": "amountspent 花費金額 已花費金額 已花费金额 | cost 費用 费用 | spend 花費 "
    "| expense totalcost 消耗 總消耗 总消耗 總成本 總費用 總花費 廣告花費 成本",
    "currency": "currencycode currency 貨幣代碼 貨幣 幣別 幣種 货币代码 货币 币种",
    "impressions": "impressions impr 曝光次數 曝光 曝光數 展示次数 "
    "| impression 瀏覽數 曝光量 展示量 展示數 展示次數 展示数",
    "link_clicks": "linkclicks 連結點擊次數 | clicksdestination 点击量目标页面 點擊量目標頁面 "
    "點擊數目標頁面 點擊次數目標頁面 點擊次數目的地 點擊數目的地",
    "clicks": "clicks clicksall 點擊 點擊次數 點擊次數全部 点击次数 | 點擊數 點擊量 点击量 点击量全部",
    "unique_link_clicks": "uniquelinkclicks 不重複連結點擊次數 不重複的連結點擊次數",
    "conversions": "conversions 轉換 轉換次數 转化次数 | conversion 轉換數 轉換量 轉化量 轉化數 "
    "转化量 转化数",
    "results": "results 成果 | result 成效數 成效数",
    "goal": "resultindicator 成果指標 | resulttype 成果類型",
    "purchases": "purchases 購買次數 | websitepurchases 網站購買 網站購買次數 "
    "| purchaseswebsite completepayment",
    "leads": "leads 潛在顧客 潛在顧客人數",
    "value": "convvalue conversionvalue 轉換價值 purchasesconversionvalue purchaseconversionvalue 購買轉換值 "
    "| websitepurchasesconversionvalue 網站購買轉換值 "
    "| gmv 銷售金額 purchasevaluewebsite totalcompletepaymentvalue completepaymentvalue",
    "roas": "purchaseroasreturnonadspend 購買roas廣告投資報酬率 | purchaseroas convvaluecost 轉換價值費用 "
    "| purchaseroaswebsite completepaymentroas 投入產出比",
}
# Rows of these leave out whatever was spent on none of them. The finest is first.
_PARTS = {
    "search terms": "searchterm searchquery 搜尋字詞 搜索字词",
    "keywords": "keyword searchkeyword keywordlocation 關鍵字 搜尋關鍵字 關鍵字版位 关键字",
    "audiences": "audience audiencesegment audiencename 目標對象 目標對象區隔 受眾 受眾區隔",
    "products": "itemid producttitle 項目id 產品名稱",
    "landing pages": "landingpage 到達網頁",
    "assets": "asset assetgroup 素材資源 素材資源群組",
    "locations": "location matchedlocation 地區 地點 相符的地區",
    "topics": "topic 主題",
}
# Meta's rows by these add up to whole campaigns, unless the view was filtered. Google's do not.
_BREAKDOWNS = "age gender placement platform 年齡 性別 版位 刊登位置 平台"
_CURRENCY = re.compile(r"\((?!all)([a-z]{3})\)", re.I)
_NEEDED = {
    "campaign or day": {*LEVELS, "day", "start"},
    "spend": {"spend"},
    "impressions, clicks or conversions": {"impressions", *CLICKS, *CONVERSIONS},
}


def holds_ads(table: Table) -> bool:
    # Meta's workbooks show the same report twice: laid out with subtotals, and as plain rows.
    return table.sheet != "Formatted Report" and _header_row(table) is not None


def find_header(table: Table) -> Header:
    if not (row := _header_row(table)):
        raise _refusal(table)
    found = _meanings(row)
    if _results_mislead(table, row, found):
        del found["results"]
        if not _has_counts(table, row, found.get("purchases")):
            found.pop("purchases", None)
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


def name_column(header: Header) -> int:
    """The column that says what a row is of, and so is blank or labelled in a total."""
    levels = [header.columns[meaning] for meaning in LEVELS if meaning in header.columns]
    days = [header.columns[meaning] for meaning in ("day", "start") if meaning in header.columns]
    return [*levels, *parts(header.row).values(), *days][0]


def parts(row: Row) -> dict[str, int]:
    """The columns that make it a report of keywords, audiences or the like."""
    return {what: columns[0] for what, columns in candidates(headings(row), _PARTS).items()}


def leaves_results_unread(header: Header) -> bool:
    return "results" in _meanings(header.row) and not header.columns.keys() & {"conversions", "results"}


def currency_of(header: Header) -> str:
    """As in `Amount spent (TWD)`, or empty."""
    match = _CURRENCY.search(unicodedata.normalize("NFKC", header.row[header.columns["spend"]]))
    return match[1].upper() if match else ""


def finest_level(header: Header) -> str | None:
    """`ad` or `ad_set`, if its rows are of those."""
    return next((meaning for meaning in LEVELS[:0:-1] if meaning in _meanings(header.row)), None)


def breakdowns(header: Header) -> list[int]:
    return [index for index, name in enumerate(headings(header.row)) if name in _BREAKDOWNS.split()]


def subdivisions(header: Header) -> list[int]:
    found = _meanings(header.row)
    return sorted([*breakdowns(header), *found.get("ad_set", ()), *found.get("ad", ())])


def headings(row: Row) -> list[str]:
    """Brackets count, unless they hold a currency: `Conversions (by conv. time)` is another column."""
    cells = (_CURRENCY.sub("", unicodedata.normalize("NFKC", cell)) for cell in row.cells)
    return [heading(re.sub(r"[()\[\]]", "", cell)) for cell in cells]


def _header_row(table: Table) -> Row | None:
    return next((row for row in table.rows[:SEARCHED_ROWS] if not _lacking(row)), None)


def _lacking(row: Row) -> list[str]:
    found = {*_meanings(row)}
    if not found & {*LEVELS}:
        # Any shop's books have dates, costs and purchases.
        found -= {*CONVERSIONS}
        found |= {"campaign"} if parts(row) else set()
    return [what for what, meanings in _NEEDED.items() if not found & meanings]


def _refusal(table: Table) -> BadInput:
    """A row looks like an export's header if it has two of a campaign, spend and their outcome."""
    for row in table.rows[:SEARCHED_ROWS]:
        found = _meanings(row).keys()
        signs = [found & {*LEVELS}, found & {"spend"}, found & {"impressions", *CLICKS, "results"}]
        if sum(map(bool, signs)) > 1:
            return BadInput(
                f"line {row.line}: the header {row.text!r} looks like an ad export's, but has no column of "
                f"{' nor of '.join(_lacking(row))}; export it again with that column"
            )
    return OtherKind(
        "found no header of an ad export, which names a campaign or a day, spend, and impressions or clicks"
    )


def _results_mislead(table: Table, row: Row, found: dict[str, list[int]]) -> bool:
    """Results are what each campaign aims at. Unless all aim at one thing, Purchases or Leads say more."""
    counted = [meaning for meaning in ("purchases", "leads") if _has_counts(table, row, found.get(meaning))]
    if "results" not in found or not counted:
        return False
    if "goal" not in found:
        return True
    below = [each for each in table.rows if each.line > row.line and each.cells != row.cells]
    goals = {each[found["goal"][0]] for each in below}
    return sum(not is_missing(goal) for goal in goals) > 1


def _has_counts(table: Table, row: Row, columns: list[int] | None) -> bool:
    below = (each for each in table.rows if each.line > row.line)
    return any(re.search("[1-9]", each[index]) for each in below for index in columns or ())


def _meanings(row: Row) -> dict[str, list[int]]:
    return candidates(headings(row), _VOCABULARY)
