import contextlib
import csv
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kingclaw.errors import BadInput
from kingclaw.teams.marketing.ads.figures import measure
from kingclaw.teams.marketing.ads.lines import UNDATED, Period
from kingclaw.teams.marketing.ads.reading import read_export
from tests.support.workbooks import xlsx

META = """Reporting starts,Reporting ends,Campaign name,Results,Result indicator,Impressions,Clicks (all),\
Link clicks,Cost per results,Amount spent (TWD),Purchase ROAS (return on ad spend)
2024-06-01,2024-06-30,,,,50000,900,500,,3000.50,
2024-06-01,2024-06-30,Total Tea,10,actions:purchase,40000,700,400,200,2000,4.5
2024-06-01,2024-06-30,禮盒,,,10000,200,100,,1000.50,
"""
META_ZH = """分析報告開始,分析報告結束,行銷活動名稱,廣告組合名稱,購買次數,\
曝光次數,連結點擊次數,花費金額（TWD）,購買轉換值
2024/6/1,2024/6/30,Total Tea,A,4,30000,300,1500,4000
2024/6/1,2024/6/30,Total Tea,B,6,10000,100,500,5000
2024/6/1,2024/6/30,禮盒,A,,10000,100,1000.5,
"""
GOOGLE = """Campaign report
"June 1, 2024 - June 30, 2024"
Campaign status,Campaign,Currency code,Impr.,Clicks,Cost,Conversions,Conversions (by conv. time),Conv. value
Enabled,Total Tea,TWD,"40,000",400,"2,000.00",10.00,11.00,"9,000.00"
Paused,禮盒,TWD,"10,000",100,"1,000.50",0.00,0.00, --
Total: Campaigns, --,TWD,"50,000",500,"3,000.50",10.00,11.00,"9,000.00"
Total: Account, --,TWD,"50,000",500,"3,000.50",10.00,11.00,"9,000.00"
"""
GOOGLE_ZH = """廣告活動報表
2024年6月1日 - 2024年6月30日
日\t廣告活動\t貨幣代碼\t曝光\t點擊\t費用\t轉換\t轉換價值\t轉換價值/費用
2024-06-03\tTotal Tea\tTWD\t"40,000"\t400\t2000.00\t10.00\t"9,000.00"\t4.50
2024-06-04\t禮盒\tTWD\t"10,000"\t100\t1000.50\t0.00\t0.00\t0.00
總計：帳戶\t --\tTWD\t"50,000"\t500\t3000.50\t10.00\t"9,000.00"\t3.00
"""
GRID = [*csv.reader(META.splitlines())]
FORMS = {
    "Meta": META.encode(),
    "Meta in capitals": META.upper().encode(),
    "Meta in Chinese": META_ZH.encode("cp950"),
    "Meta with a row twice": (META + META.splitlines()[-1]).encode(),
    "Meta workbook": xlsx({"Formatted Report": GRID + GRID[2:], "Raw Data Report": GRID}),
    "Google Ads": GOOGLE.encode(),
    "Google Ads with an unquoted title": GOOGLE.replace('"June', "June").replace('2024"', "2024").encode(),
    "Google Ads in Chinese": GOOGLE_ZH.encode("utf-16"),
}
REFUSED = {
    "line 4: spend 'n/a' is not a number": META.replace("1000.50", "n/a"),
    "line 4: spend '-1000.50' is negative": META.replace("1000.50", "-1000.50"),
    "line 4: impressions '10.001' is not a whole": META.replace("10000", "10.001"),
    "line 4 has impressions but no spend": META.replace("1000.50", ""),
    "line 4 names no campaign": META.replace("禮盒", ""),
    "line 4: .* cut off": META[:-10],
    "lines 4 and 5 give one campaign": META + META.splitlines()[-1].replace("1000.50", "1100"),
    "line 3: 廣告組合名稱 'All' may be a subtotal": META_ZH.replace(",B,", ",All,"),
    "line 2: date '6/1/2024' is ambiguous": META_ZH.replace("2024/6/1", "6/1/2024").replace(
        "2024/6/30", "6/7/2024"
    ),
    "line 3: columns 6 .* and 8 .* could each be the spend": GOOGLE.replace(
        "Conversions (by conv. time)", "Cost"
    ),
    "line 5 starts a second table": META + GOOGLE.splitlines()[2],
    "there are no campaigns": META.splitlines()[0],
    "found no header": "Date,Sales\n2024-06-01,5\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_figures(form):
    export = read_export(FORMS[form], "ads")
    total = measure(export.lines)
    assert form.startswith(export.platform)
    assert (export.period, export.stated_spend) == (Period(date(2024, 6, 1), date(2024, 6, 30)), None)
    assert {(line.campaign.title(), line.currency) for line in export.lines} == {
        ("Total Tea", "TWD"),
        ("禮盒", "TWD"),
    }
    assert (total.spend, total.impressions, total.clicks, total.conversions) == (3000.5, 50000, 500, 10)
    assert (total.ctr, total.cpc, total.cpa, total.roas) == (0.01, 6.001, 300.05, 2.9995)


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_export_is_refused_with_its_cause(message):
    with pytest.raises(BadInput, match=f"^ads.csv: {message}"):
        read_export(REFUSED[message].encode(), "ads.csv")


def test_two_campaigns_of_one_name_count_when_the_total_proves_it():
    export = read_export(META.replace("禮盒,,", "Total Tea,1,actions:purchase").encode(), "")
    assert measure(export.lines).spend == 3000.5


def test_a_total_that_differs_and_a_missing_period_are_kept_in_sight():
    assert read_export(META.replace("3000.50", "4000").encode(), "").stated_spend == 4000
    assert (
        read_export(GOOGLE.replace("June 1, 2024 - June 30, 2024", "All time").encode(), "").period == UNDATED
    )


def test_unlike_results_are_not_added():
    total = measure(read_export(META.replace("禮盒,,", "禮盒,9000,reach").encode(), "").lines)
    assert (total.conversions, total.cpa, total.conversions_are) == (None, None, "actions:purchase, reach")


@settings(max_examples=200)
@given(
    st.sampled_from([META, META_ZH, GOOGLE, GOOGLE_ZH]),
    st.integers(0, 400),
    st.integers(0, 12),
    st.text(',;"\n .-/:019eK', max_size=4),
)
def test_a_damaged_export_never_crashes_the_reader(text, at, cut, noise):
    with contextlib.suppress(BadInput):
        assert measure(read_export((text[:at] + noise + text[at + cut :]).encode(), "").lines).spend >= 0


async def test_a_real_export(kingclaw):
    path = Path(__file__).parents[5] / "shared" / "data" / "ads" / "meta_campaigns.csv"
    if not path.exists():
        pytest.skip("the public ad export is not beside this checkout")
    found = await kingclaw.json("data", "inspect", path)
    assert (found["campaigns"], found["spend"], found["impressions"]) == (7, 15978.28, 770113)
