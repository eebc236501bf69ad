"""Whose export a table is. Words that several platforms use, such as Cost or Link clicks, prove nothing."""

import re

from kingclaw.teams.marketing.ads.lines import Platform

# A platform is shown by a heading from each of the lists in one of its entries.
_HEADINGS: dict[Platform, list[tuple[str, ...]]] = {
    "Meta": [
        ("reportingstarts 分析報告開始 报告开始日期 resultindicator 成果指標",),
        (
            "amountspent 花費金額 已花費金額 已花费金额",
            "linkclicks uniquelinkclicks clicksall adsetname results "
            "行銷活動名稱 連結點擊次數 廣告組合名稱 成果",
        ),
    ],
    "Google Ads": [
        ("cost", "impr costconv convvalue convvaluecost"),
        ("cost", "campaign", "currencycode avgcpc"),
        ("費用 费用", "貨幣代碼 货币代码 平均單次點擊出價 單次轉換費用 轉換價值費用"),
    ],
    "TikTok": [
        (
            "clicksdestination cpcdestination ctrdestination 6secondvideoviews completepayment "
            "点击量目标页面 點擊量目標頁面 點擊數目標頁面 點擊次數目標頁面 點擊次數目的地 點擊數目的地",
        ),
        ("byday 按天", "primarystatus adgroupname 推广系列名称 推廣系列名稱"),
    ],
    "Shopee": [("directgmv directconversions 直接銷售金額 直接轉換數 直接投入產出比",)],
}
_TITLES: dict[Platform, str] = {
    "Google Ads": r"^(campaign|ad group|ad|search keyword|search terms) report$"
    r"|^(廣告活動|廣告群組|廣告|搜尋關鍵字|搜尋字詞)報表$",
    "Shopee": r"(report|報告|報表) ?- ?(shopee|蝦皮)|^所有cpc成效報告",
}
# A title that anyone might write counts only beside the platform's own word for spend.
_SPEND: dict[Platform, set[str]] = {"Google Ads": {"cost", "費用"}, "Shopee": {"expense", "花費"}}


def platform_of(headings: set[str], titles: list[str]) -> Platform:
    """`unknown` unless the signs point to exactly one. Headings come before the title."""
    by_headings = [
        platform
        for platform, entries in _HEADINGS.items()
        if any(all(headings & {*names.split()} for names in entry) for entry in entries)
    ]
    by_title = [
        platform
        for platform, pattern in _TITLES.items()
        if any(re.search(pattern, title, re.I) for title in titles) and headings & _SPEND[platform]
    ]
    found = by_headings or by_title
    return found[0] if len(found) == 1 else "unknown"
