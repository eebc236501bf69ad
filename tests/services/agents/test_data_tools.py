import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from aiohttp import web

from kingclaw.errors import BadInput
from kingclaw.platform.log.store import NewEvent
from kingclaw.teams.marketing.ads.targets import read_targets
from kingclaw.teams.marketing.sheets import as_download
from kingclaw.views.files import earlier_tables
from proto.flow_events import FlowStarted
from proto.plan import FileRef, Plan
from tests.support.ads import daily, meta
from tests.support.loopback import loopback
from tests.support.markets import daily_csv
from tests.support.model import call


async def results(office, model, role, *calls, files=None, **options):
    model.script(role, *calls)
    uploaded = {
        f"attached/{name}": await office.client.upload(name, data) for name, data in (files or {}).items()
    }
    flow = await office.spawn(role, files=uploaded | options.pop("prices", {}), **options)
    assert flow.status == "completed"
    return model.by(role)[-1].results


@pytest.fixture
async def site():
    pages = {}

    async def answer(request):
        return pages.get(request.path, web.Response(status=403, text=str(request.url)))

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with loopback(app) as url:
        yield pages, url


async def test_earlier_exports_count_once_and_stop_at_the_as_of_date(idle_office, model):
    idle_office.configure('[profile]\nad_targets = "CPA 低於 150"')
    await idle_office.start()
    earlier = {"ads.csv": meta(*daily(1, 10)), "other.csv": b"a,b\n1,2\n"}
    await results(idle_office, model, "secretary", files=earlier)
    found, alone, late, stale = await results(
        idle_office,
        model,
        "ads_analyst",
        call("ad_metrics"),
        call("ad_metrics", only_attached=True),
        call("ad_metrics", start="2024-06-10", end="2024-06-15"),
        call("ad_metrics", start="2024-05-01", end="2024-05-02"),
        files={"ads.csv": meta(*daily(8, 20))},
        params={"as_of": "2024-06-14"},
    )
    [account] = found["accounts"]
    assert (account["period"]["end"], found["spend"], found["notes"]) == ("2024-06-14", {"TWD": 7000}, [])
    assert (account["total"]["before"]["spend"], account["alerts"][0]["against"]) == (7000, 150)
    assert alone["accounts"][0]["period_before"] is None
    assert "past this flow's as-of date" in late["error"]
    assert "its data is of 2024-06-01 to 2024-06-14" in stale["error"]

    [nothing] = await results(idle_office, model, "ads_analyst", call("ad_metrics"))
    assert nothing["error"].startswith("There is no fresh ad data. the Meta data ends on 2024-06-20")
    assert "`ad_exports` in company.toml" in nothing["error"]


async def test_a_connected_sheet_is_read_and_its_address_stays_out_of_the_log(
    idle_office, model, environ, site
):
    pages, url = site
    today = idle_office.company.today
    pages["/hunter2/ads"] = web.Response(body=meta(*daily(today - timedelta(14), today)))
    pages["/hunter2/login"] = web.Response(text=f"<html>{url}/hunter2</html>", content_type="text/html")
    environ |= {"SHEET": f"{url}/hunter2/ads", "TYPO": "htp:/hunter2"}
    idle_office.configure(
        f'ad_exports = ["SHEET", "TYPO", "UNSET", "{url}/hunter2/login", "{url}/?key=hunter2"]'
    )
    await idle_office.start()
    [found] = await results(idle_office, model, "ads_analyst", call("ad_metrics"))
    assert (found["spend"], [source["name"] for source in found["sources"]]) == ({"TWD": 7000}, ["SHEET"])
    causes = [
        "TYPO: it is not a web",
        "UNSET: the env",
        "4: it is a web page",
        "5: the site refused the request",
    ]
    assert [cause for cause in causes if cause not in str(found["notes"])] == []
    stored = "SELECT data::text FROM events UNION ALL SELECT encode(content, 'escape') FROM blobs"
    assert "hunter2" not in str(await idle_office.log.database.query(stored))


async def test_a_bad_address_is_refused_without_being_repeated(idle_office):
    idle_office.configure('ad_exports = ["example.com/hunter2"]')
    with pytest.raises(BadInput, match="an https:// address") as raised:
        await idle_office.start()
    assert "hunter2" not in str(raised.value)


def test_a_sheets_link_is_fetched_as_csv():
    link = "https://docs.google.com/spreadsheets/d/a-b_1"
    assert as_download(f"{link}/edit?usp=sharing#gid=7") == f"{link}/export?format=csv&gid=7"


async def test_sql_over_files_prices_and_records_and_a_chart(office, model):
    await office.spawn("secretary")
    listed, sales, used, drawn = await results(
        office,
        model,
        "data_analyst",
        call("sql_query"),
        call("sql_query", query="SELECT sum(金額), (SELECT count(*) FROM prices) FROM 銷售"),
        call(
            "sql_query",
            query="SELECT model, t.status, sum(input_tokens), count(*) FROM model_calls JOIN tasks t "
            "USING (flow, role) JOIN flows ON flows.id = flow WHERE role = 'secretary' GROUP BY ALL",
        ),
        call("draw_chart", query="SELECT * FROM 銷售", shape="bar", title="各店營收"),
        files={"銷售.csv": "門市,金額\n台北,5\n高雄,7\n合計,12\n".encode()},
        prices=await office.prices(),
    )
    assert [t["name"] for t in listed["tables"]] == [
        "flows",
        "tasks",
        "approvals",
        "model_calls",
        "prices",
        "銷售",
    ]
    assert sales["rows"] == [[12, 300]]
    usage = (await office.bodies("task.completed"))[0].usage
    assert used["rows"] == [["scripted", "completed", usage.input_tokens, 1]]
    [png] = await office.log.blobs([drawn["chart"]])
    assert (png[:4], drawn["points"]) == (b"\x89PNG", 2)


async def test_the_as_of_date_binds_every_table(office, model):
    prices = await office.prices()
    [bars] = await office.log.blobs([prices["data"].hash])
    day = bars.splitlines()[100][:10].decode()
    query = "SELECT (SELECT max(time) FROM prices), (SELECT sum(n) FROM sales), (SELECT count(*) FROM flows)"
    [found] = await results(
        office,
        model,
        "data_analyst",
        call("sql_query", query=query),
        files={"sales.csv": f"day,n\n{day},1\n2025-01-01,2\n".encode()},
        prices=prices,
        params={"as_of": day},
    )
    assert found["rows"] == [[day, 1, 0]]


async def test_the_manuals_examples_work(idle_office, model):
    page = (Path(__file__).parents[3] / "docs" / "chairman/ads.md").read_text()
    assert [read_targets(t).unread for t in re.findall(r"`((?:CPA|Meta:|daily) [^`]+)`", page)] == [[]] * 3
    await idle_office.start()
    query = re.search(r"```sql\n(.*?)```", page, re.S)[1]
    [found] = await results(idle_office, model, "data_analyst", call("sql_query", query=query))
    assert [role for role, _ in found["rows"]] == ["data_analyst"]


async def test_what_was_attached_to_a_rehearsal_is_not_read_later(idle_office):
    async with idle_office.servers.connect("ceo") as link:
        for flow, rehearsal in [("real", False), ("tried", True)]:
            files = {"attached/1": FileRef(f"{flow}.csv", await link.log.store_blob(flow.encode()))}
            started = NewEvent(FlowStarted(flow, Plan("spawn", "", (), "", 3), {}, files, rehearsal))
            await link.log.append(f"flow-{flow}", 0, [started], actor="ceo", flow=flow, rehearsal=rehearsal)
    assert [file.name for file in await earlier_tables(idle_office.log, [])] == ["real.csv"]


async def test_prices_by_symbol_are_a_table_too(office, model, sources):
    sources.set_bars("AAPL", daily_csv(date(2024, 6, 14), 40))
    count = call("sql_query", query="SELECT count(*) FROM prices")
    [found] = await results(
        office, model, "data_analyst", count, params={"symbol": "AAPL", "as_of": "2024-06-14"}
    )
    assert found["rows"] == [[40]]
