"""Each platform's export as it comes. The values are invented."""

from datetime import date

import pytest

from kingclaw.errors import BadInput
from kingclaw.teams.marketing.ads.doubts import doubts
from kingclaw.teams.marketing.ads.figures import measure
from kingclaw.teams.marketing.ads.lines import Period
from kingclaw.teams.marketing.ads.reading import read_export

TIKTOK_ROWS = "Tea,2026-03-02,100,5000,70,50,4,TWD\nTea,2026-03-03,120,6000,80,60,5,TWD\n"
SHOPEE = """All CPC Ads Report - Shopee Taiwan
User Name,example
Shop Name,Tea shop
Report Creation Time,04/03/2026 08:29
Date Period,02/03/2026 - 03/03/2026

Sequence,Ad Name,Status,Product ID,Placement,Start Date,Impression,Clicks,Conversions,Direct Conversions,\
GMV,Direct GMV,Expense
1,Tea,Ongoing,11,All,01/01/2026,5000,50,4,3,900,800,100
2,Gifts,Ended,-,Search,05/01/2026,6000,60,5,5,1300,1300,120
"""
SHOPEE_ZH = """所有CPC成效報告 - 蝦皮台灣
賣場名稱,茶行
期間,2026/03/02 00:00 - 2026/03/03 23:59

順序,廣告名稱,狀態,瀏覽數,點擊數,點擊率,轉換數,銷售金額,花費,投入產出比
1,茶,進行中,5000,50,1%,4,900,100,9
2,禮盒,進行中,6000,60,1%,5,1300,120,10.83
"""
FORMS = {
    "TikTok": "Campaign name,By Day,Cost,Impressions,Clicks (all),Clicks (destination),Conversions,Currency\n"
    f"{TIKTOK_ROWS}Total of 2 results,-,220,11000,150,110,9,TWD\n",
    "TikTok in Traditional Chinese": "推廣系列名稱,按天,消耗,曝光數,點擊數,點擊數（目標頁面）,轉換數,幣別\n"
    f"{TIKTOK_ROWS}總計 2 筆結果,-,220,11000,150,110,9,TWD\n",
    "TikTok in Simplified Chinese": "推广系列名称,按天,消耗,展示量,"
    "点击量（全部）,点击量（目标页面）,转化量,币种\n" + TIKTOK_ROWS,
    "Shopee": SHOPEE,
    "Shopee in Chinese": SHOPEE_ZH,
    "Google Ads with its currency twice": 'Ad group report\n"March 2, 2026 - March 3, 2026"\n'
    "Ad group,Campaign,Currency code,Impr.,Currency code,Cost,Clicks,Conversions\n"
    "G1,Tea,TWD,5000,TWD,100,50,4\nG2,Tea, --,6000,TWD,120,60,5\nTotal: Account,,,11000,TWD,220,110,9\n",
    "Google Ads, totals by day": "Day,Status,Campaign,Currency code,Cost,Impr.,Clicks,Conversions\n"
    "2026-03-02,Enabled,Tea,TWD,100,5000,50,4\n2026-03-03,Enabled,Tea,TWD,120,6000,60,5\n"
    "2026-03-02,Total: Account,,TWD,100,5000,50,4\n2026-03-03,Total: Account,,TWD,120,6000,60,5\n",
    "unknown, a series": "Date,Clicks,Impressions,Avg. CPC,Cost,Conversions\n"
    '"Mon, 2 Mar 2026",50,5000,NT$2.00,NT$100.00,4\n"Tue, 3 Mar 2026",60,6000,NT$2.00,NT$120.00,5\n',
}
PLAIN = "Campaign,Cost,Impressions,Clicks\n"
EVEN = "Tea,100,5000,50\nGifts,120,6000,60\n"
UNEVEN = "Tea,100,7000,30\nGifts,120,4000,80\n"
MIXED = """行銷活動名稱,花費金額 (TWD),曝光次數,成果類型,成果,購買次數
茶A,900,9000,網站購買,3,3
茶B,100,2000,連結點擊次數,70,1
"""


def read(text):
    return read_export(text.encode(), "it")


@pytest.mark.parametrize("form", FORMS)
def test_every_platform_gives_the_same_figures(form):
    export = read(FORMS[form])
    total = measure(export.lines)
    assert form.startswith(export.platform)
    assert (total.spend, total.impressions, total.clicks, total.conversions) == (220, 11000, 110, 9)
    assert export.period == Period(date(2026, 3, 2), date(2026, 3, 3))
    assert ({line.currency for line in export.lines}, [*doubts(export)]) == ({"TWD"}, [])


def test_shopee_gives_its_sales_and_its_shop_and_a_report_of_some_ads_is_partial():
    export = read(SHOPEE)
    assert (measure(export.lines).roas, export.lines[0].account, export.level) == (10, "Tea shop", "campaign")
    assert read(SHOPEE.replace("All CPC Ads", "Shop Ad")).partial


def test_a_shopee_group_is_not_added_to_its_products():
    export = read(
        "Ad Group - All teas Report - Shopee台灣\nSequence,Ad / Product Name,Product ID,Impression,Expense\n"
        "1,Teas,-,5000,100\n2,Oolong,1234567890,5000,100\n"
    )
    assert (measure(export.lines).spend, export.lines[0].currency, export.partial) == (100, "TWD", True)


@pytest.mark.parametrize(
    "header",
    [
        "Campaign,Cost,Impressions,Clicks",
        "Campaign name,Spend,Impressions,Link clicks",
        "Campaign Name,Amount Spent (USD),Impressions,Clicks",
        "Campaign,Spend,Impr.,Clicks",
        "廣告活動,費用,曝光次數,點擊次數",
        "廣告名稱,花費,瀏覽數,點擊數",
        "Campaign,Cost,Impr.,Clicks (destination)",
    ],
)
def test_words_that_platforms_share_name_none(header):
    assert read(f"{header}\n{EVEN}").platform == "unknown"


@pytest.mark.parametrize(
    "label",
    [
        *("Total of 2 results", "TOTAL", "Total (2)", "Grand total:", "Results from 2 campaigns"),
        *(
            "總計",
            "合　計",
            "总计：2 条结果",
            "共 2 筆",
            "【合計】",
            "総計",
            "합계",
            "Gesamtergebnis",
            "Итого",
        ),
        *("Tổng cộng", "All campaigns", "Overall", "全部廣告", "Tea shop total"),
    ],
)
def test_a_total_is_no_campaign_wherever_it_stands(label):
    total = f"{label},220,11000,110\n"
    for text in (PLAIN + EVEN + total, PLAIN + total + EVEN):
        assert [line.campaign for line in read(text).lines] == ["Tea", "Gifts"]


def test_a_total_in_an_unknown_language_is_known_by_its_figures():
    export = read(PLAIN + UNEVEN + "Kokku,220,11000,110\n")
    assert measure(export.lines).spend == 220
    assert "left out as their total" in next(doubts(export))
    undated = "Campaign,Day,Cost,Clicks\nTea,2026-03-02,100,50\nKokku,-,100,50\n"
    assert measure(read(undated).lines).spend == 100


def test_a_campaign_that_may_only_happen_to_equal_the_rest_counts_with_a_note():
    export = read(PLAIN + EVEN + "Cakes,220,11000,110\n")
    assert measure(export.lines).spend == 440
    assert "delete it if it is their total" in next(doubts(export))


@pytest.mark.parametrize(
    "name", ["Total Care", "Totally Tea", "總統紀念茶", "All Stars", "共好 2 號", "Summer"]
)
def test_a_name_that_only_sounds_like_a_total_is_a_campaign(name):
    assert measure(read(f"{PLAIN}{EVEN}{name},120,6000,60\n").lines).spend == 340


def test_a_total_with_no_spend_and_a_line_above_the_title_change_nothing():
    export = read(f"sep=,\n{SHOPEE_ZH}合計,,,11000,110,,,,,\n")
    assert (export.platform, measure(export.lines).spend, export.stated_spend) == ("Shopee", 220, None)


def test_a_name_and_a_currency_are_the_same_however_they_are_typed():
    export = read("Campaign,Ad name,Cost,Clicks,Currency\nCaf\u00e9,A,1,1,TWD\nCafe\u0301,B,2,1,ＴＷＤ\n")
    assert {(line.campaign, line.currency) for line in export.lines} == {("Café", "TWD")}


def test_all_may_be_an_ad_groups_name_and_a_region_is_no_proof_of_a_part():
    assert len(read("Campaign,Ad group,Cost,Impr.\nTea,All,1,5\nTea,Brand,2,5\n").lines) == 2
    export = read("行銷活動名稱,地區,花費金額,曝光次數\n茶,台北,1,5\n茶,高雄,2,5\n")
    assert (export.partial, export.detail) == (False, "locations")


def test_a_pivot_tables_subtotals_are_left_out():
    rows = "Tea,A,60,30\nTea,B,40,20\nTea Total,,100,50\nGifts,A,120,60\nGifts 合計,,120,60\nTotal,,220,110\n"
    export = read("Campaign,Ad group,Cost,Clicks\n" + rows)
    assert (measure(export.lines).spend, export.stated_spend) == (220, None)


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        (MIXED, "purchases"),
        (MIXED.replace("成果類型", "備註"), "purchases"),
        (MIXED.replace("購買次數", "潛在顧客"), "leads"),
    ],
)
def test_unlike_results_give_way_to_a_column_of_one_kind(text, counted):
    export = read(text)
    total = measure(export.lines)
    assert (total.conversions, total.cpa, total.conversions_are) == (4, 250, counted)
    assert f"its conversions are {counted} alone" in next(doubts(export))


def test_like_results_are_kept_and_unlike_ones_with_no_other_count_are_explained():
    assert measure(read(MIXED.replace("連結點擊次數", "網站購買")).lines).conversions == 73
    assert "which are not added" in next(doubts(read(MIXED.replace("購買次數", "備註"))))


def test_two_currency_columns_that_disagree_are_refused():
    with pytest.raises(BadInput, match="could each be the currency"):
        read("Campaign,Currency,Cost,Currency,Clicks\nTea,TWD,100,USD,5\n")
