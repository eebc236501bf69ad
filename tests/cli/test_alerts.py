async def test_an_alert_is_a_job_that_he_can_list_and_remove(kingclaw):
    add = "cron", "add", "--alert"
    job = await kingclaw.json(*add, "2330.tw", "--below", "1,050.0")
    assert (job["task"], job["next_run"], job["enabled"]) == ("2330.TW 跌破 1,050", None, True)
    assert (await kingclaw.json(*add, "2330.TW", "--below", "1050"))["id"] == job["id"]
    assert (await kingclaw.json(*add, "6488", "--below", "300"))["task"] == "6488 跌破 300"
    assert "到價通知" in await kingclaw.text("cron", "list")
    refusals = {
        "擇一": (*add, "2330.TW", "--below", "1", "--above", "2"),
        "大於 0": (*add, "2330.TW", "--below", "NaN"),
        "換價位": ("cron", "edit", job["id"], "--every", "1h"),
    }
    for reason, arguments in refusals.items():
        ran = await kingclaw(*arguments)
        assert ran.code and reason in ran.err
    await kingclaw.text("cron", "rm", job["id"])
    assert job["id"] not in await kingclaw.text("cron", "list")
