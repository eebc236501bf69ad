"""Crashes, restarts and a bad network: every post and every message counts once, in order."""

import re
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from kingclaw.platform.log import advisory_lock
from kingclaw.platform.log.database import connect
from kingclaw.platform.log.store import NewEvent
from proto.flow_events import FlowRestored
from proto.ids import flow_stream
from services.discord_bridge import announcer, logins
from tests.chaos.cluster import until
from tests.support.model import Held, hang, say, verdict


def answers(fake, where="dashboard"):
    return [post.content.rpartition("\n")[2] for post in fake.posts(where, "答")]


def asked(model):
    return [re.search("問.", request.task)[0] for request in model.by("ceo")]


async def test_a_process_killed_between_posting_and_recording_posts_once(idle_desk, fake, kingclaw):
    office = idle_desk.office
    process = await kingclaw.serve("serve", "discord")
    await idle_desk.post("dashboard")
    # One in each channel: a card that will change, a packet, and a post that is only an embed.
    holds = [fake.hold_reply(name) for name in ("dashboard", "approvals", "content-briefs")]
    flow = await office.client.run("release", params={"product": "Tea"})
    await fake.until(lambda: all(hold.message for hold in holds))
    process.kill()
    await process.wait()
    fake.expire_nonces()
    await office.client.approve(f"{flow.id}-a1")

    await kingclaw.serve("serve", "discord")
    await idle_desk.post("decision-log", "已批准")
    await idle_desk.settle()
    progress, card, work = (hold.message for hold in holds)
    assert [fake.posts(post.channel, "Release Tea") for post in (progress, card, work)] == [
        [progress],
        [card],
        [work],
    ]
    assert "已完成" in progress.text and "已批准" in card.text and not card.buttons and card.files
    assert fake.refused == []


async def test_a_post_that_never_arrived_is_not_mistaken_for_an_older_companys(desk, fake, model):
    await desk.stop()
    await desk.link.log.database.query("DELETE FROM discord_posts")
    model.script("secretary", hang)
    await desk.office.client.spawn("secretary", "新公司")
    fake.fail(3)
    await desk.start()
    await desk.post("dashboard", "新公司")
    assert len(fake.posts("dashboard")) == 2


async def test_a_card_that_changes_between_tries_is_posted_once_even_without_history(desk, fake, model):
    fake.revoke("read_message_history", "dashboard")
    model.script("ads_analyst", held := Held())
    hold = fake.hold_reply("dashboard")
    flow = await desk.office.client.spawn("ads_analyst", "看成效")
    await fake.until(lambda: hold.message)
    await desk.stop()
    held.release()
    await desk.office.wait(flow)
    await desk.start()
    await desk.settle()
    assert fake.posts("dashboard", "看成效") == [hold.message] and "已完成" in hold.message.text
    await desk.post("errors", "Read Message History")


async def test_a_message_seen_before_and_after_a_restart_is_one_task_and_one_reply(desk, fake, model):
    model.script("ceo", say("答一"))
    model.always("engineer", hang)
    await desk.office.client.spawn("engineer", "舊工作")
    await fake.chairman.say("dashboard", "停止")
    last = await fake.chairman.say("dashboard", "問一")
    await desk.post("dashboard", "答一")
    await desk.heard(last)
    await desk.stop()
    # As if it had died before recording that it had read them.
    await desk.link.log.database.query("DELETE FROM discord_cursors WHERE channel_id <> 0")
    later = await desk.office.client.spawn("engineer", "新工作")
    await desk.start()
    await desk.heard(last)
    await desk.settle()
    assert (asked(model), answers(fake), len(fake.posts("dashboard", "已停止"))) == (["問一"], ["答一"], 1)
    assert (await desk.office.client.flow(later.id)).is_open


async def test_a_command_that_was_cut_short_keeps_the_target_that_it_had(desk, fake, model):
    office = desk.office
    model.always("engineer", hang)
    meant = await office.client.spawn("engineer", "舊工作")
    await office.stop("ceo")
    message = await fake.chairman.say("dashboard", "停止")
    await desk.holds("SELECT true FROM discord_heard WHERE message_id = %s", message.id)
    await desk.stop()
    await office.start("ceo")
    await office.client.spawn("engineer", "新工作")
    await desk.start()
    await desk.post("dashboard", "已停止：舊工作")
    assert [flow.id for flow in await office.client.flows(status="cancelled")] == [meant.id]


@pytest.mark.parametrize("resumable", [True, False])
async def test_what_is_pending_both_ways_when_the_connection_drops_arrives_in_order(
    desk, fake, model, resumable
):
    thread = fake.create_thread("dashboard", "支線")
    model.script("ceo", held := Held(say("答一")), say("答二"), say("答三"), say("答四"))
    await fake.chairman.say("dashboard", "問一")
    await fake.chairman.say("dashboard", "問二")
    await fake.until(lambda: fake.channel("dashboard").typing == 2)
    fake.go_offline(resumable=resumable)
    held.release()
    await desk.holds("SELECT count(*) = 2 FROM discord_posts WHERE key LIKE 'answer:%%'")
    await fake.chairman.say("dashboard", "問三")
    await fake.chairman.dm("狀態")
    await fake.chairman.say(thread, "待批准")
    fake.go_online()
    await fake.until(lambda: fake.connected)
    await fake.chairman.say("dashboard", "問四")
    await desk.post("dashboard", "答四")
    await desk.settle()
    assert asked(model) == ["問一", "問二", "問三", "問四"] and answers(fake) == [
        "答一",
        "答二",
        "答三",
        "答四",
    ]
    assert (len(fake.posts(fake.chairman)), len(fake.posts(thread))) == (1, 1)
    assert fake.gateway.identifies == (1 if resumable else 2)


async def test_rate_limits_and_outages_only_delay_posts(desk, fake, model):
    fake.fail(accepted=True)
    fake.rate_limit(7, retry_after=0.01)
    fake.fail(2)
    model.script("ceo", say("答一"), say("答二"), say("答三"))
    for text in ("問一", "問二", "問三"):
        await fake.chairman.say("dashboard", text)
    await desk.post("dashboard", "答三")
    assert answers(fake) == ["答一", "答二", "答三"] and not any(fault.times for fault in fake.rest.faults)


async def test_a_gateway_that_is_down_at_the_start_is_tried_again(idle_desk, fake):
    fake.go_offline(rest=False)
    await idle_desk.start(wait=False)
    await fake.until(lambda: fake.requests.count("GET /gateway/bot") >= 4)
    await fake.chairman.say("dashboard", "狀態")
    fake.go_online()
    await idle_desk.post("dashboard", "目前沒有")
    await idle_desk.holds("SELECT count(*) = 1 FROM discord_logins")  # Discord counts no failed connection


async def test_logins_are_slowed_before_discord_would_reset_the_token(desk, fake, monkeypatch, capsys):
    monkeypatch.setattr(logins, "FREE_LOGINS", 1)
    monkeypatch.setattr(logins, "WAIT_SECONDS", 0.01)
    fake.drop_gateway(resumable=False)
    await fake.until(lambda: fake.gateway.identifies == 2)
    assert "discord_login_delayed" in capsys.readouterr().out


async def test_a_restart_reads_only_channels_that_have_something_unread(desk, fake):
    await desk.packet()
    await desk.settle()
    for name in ("dashboard", "approvals", "content-briefs"):
        await desk.heard(fake.messages(name)[-1])
    await desk.stop()
    fake.requests.clear()
    message = await fake.chairman.say("general", "狀態", mention="role")
    await desk.start()
    assert (await desk.post("general", "Release Tea")).reply_to is message
    read = {fake.channel(int(r.split("/")[2])) for r in fake.requests if r.startswith("GET /channels/")}
    assert read == {fake.channel("general"), fake.channel(fake.chairman)}


async def test_turning_discord_on_posts_what_is_pending_and_not_the_history(idle_desk, fake, model):
    office = idle_desk.office
    await office.spawn("market_researcher", "往事")
    release = await office.wait(await office.client.run("release", params={"product": "Tea"}))
    await office.client.revise(f"{release.id}-a1", "往事")
    await office.wait(release)
    model.script("reviewer", verdict("block"))
    await office.spawn("creative", "海報")
    await fake.chairman.say("dashboard", "全部暫停")
    await idle_desk.start()
    await idle_desk.heard(await fake.chairman.say("general", "（路過）"))
    await idle_desk.settle()
    packet, escalation = fake.posts("approvals")
    assert f"{release.id}-a2" in packet.text and "海報" in escalation.text
    assert (
        len(fake.posts("dashboard")) == 3 and len(fake.posts()) == 5
    )  # with the hello and two progress cards
    assert await office.events("company.paused") == []


async def test_after_a_long_absence_only_what_needs_him_is_posted(desk, fake, monkeypatch):
    office, old = desk.office, await desk.packet()
    await desk.settle()
    await desk.stop()
    before = len(fake.posts())
    await office.client.reject((await office.client.approvals())[0].id)
    await office.spawn("market_researcher")
    await office.wait(await office.client.run("release", params={"product": "Coffee"}))
    monkeypatch.setattr(announcer, "NEWS_LASTS", timedelta(0))
    await desk.start()
    await desk.settle()
    assert "已駁回" in old.text and len(fake.posts(containing="Coffee")) == len(fake.posts()) - before == 2


async def test_buttons_and_an_open_form_outlive_a_restart(desk, fake, model):
    tea, coffee = await desk.packet(), await desk.packet(product="Coffee")
    form = await fake.chairman.click(tea, "退回修改")
    await desk.restart()
    await form.submit("再便宜一點")
    await fake.chairman.click(coffee, "駁回")
    await desk.post("approvals", "-a2")
    await fake.until(lambda: "已駁回" in coffee.text and "再便宜一點" in tea.text)
    assert "再便宜一點" in model.by("strategy_director")[-1].brief


async def test_of_two_replicas_one_posts_and_the_other_takes_over(desk, fake):
    await desk.start("second")
    await desk.packet()
    assert fake.gateway.identifies == 1
    await desk.stop("bridge")
    await fake.chairman.say("approvals", "批准")
    await desk.post("decision-log", "已批准")
    await desk.settle()
    assert [len(fake.posts("approvals", text)) for text in ("決策包", "已批准：")] == [1, 1]
    assert fake.gateway.identifies == 2


async def test_a_replica_that_loses_its_lock_lets_go_and_starts_again(desk, fake, database_url):
    async with await connect(database_url) as connection:
        await connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' "
            "AND objid::int = hashtext('kingclaw.discord')"
        )
    await fake.until(lambda: fake.gateway.identifies == 2)
    await fake.chairman.say("dashboard", "狀態")
    await desk.post("dashboard", "目前沒有")
    assert len(fake.gateway.connections) == 1


async def test_after_a_restore_a_pending_card_is_posted_again_with_a_warning(desk):
    first = await desk.packet()
    [flow] = await desk.office.client.flows()
    async with desk.office.servers.connect("ceo") as link:
        stream, restored = flow_stream(flow.id), NewEvent(FlowRestored(flow.created_at))
        await link.log.append(
            stream, await link.log.version(stream), [restored], actor="restore", flow=flow.id
        )
    await desk.settle()
    again = desk.discord.posts("approvals")[-1]
    assert again.id != first.id and "可能已經執行" in again.text


async def test_a_replica_that_has_yet_to_notice_its_lock_is_lost_posts_nothing(
    idle_desk, fake, database_url, monkeypatch
):
    monkeypatch.setattr(advisory_lock, "CHECK_SECONDS", 3600)
    await idle_desk.start("stale")
    await idle_desk.post("dashboard")
    await idle_desk.settle()
    async with await connect(database_url) as connection:
        await connection.execute(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE locktype = 'advisory' "
            "AND objid::int = hashtext('kingclaw.discord')"
        )
    with capture_logs() as logs:
        await idle_desk.office.wait(await idle_desk.office.client.run("release", params={"product": "Tea"}))
        await until(lambda: fake.posts(containing="Tea") or any(log.get("work") == "discord" for log in logs))
    assert fake.posts(containing="Tea") == []
    await idle_desk.start("next")
    await idle_desk.settle()
    assert len(fake.posts("approvals")) == 1


async def test_a_command_that_worked_is_not_called_broken_when_its_answer_is_lost(desk, fake, model):
    model.script("secretary", hang)
    flow = await desk.office.client.spawn("secretary", "等")
    fake.fail(status=404, on="POST /webhooks/")  # as when the interaction has expired
    with capture_logs() as logs:
        await fake.chairman.slash("stop", "dashboard", task=flow.id)
        await until(lambda: any(log["event"].startswith("discord_") for log in logs))
    assert (await desk.office.client.flow(flow.id)).status == "cancelled"
    assert next(log["event"] for log in logs if log["event"].startswith("discord_")) == "discord_answer_lost"
