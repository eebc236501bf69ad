"""An action, from its card to its outcome."""

from tests.support.model import pay
from tests.support.receiver import SECRET, Receiver


async def test_he_is_called_for_an_unknown_outcome_and_one_press_is_one_retry(
    environ, bare_desk, fake, model
):
    desk, office, environ["HOOK_SECRET"] = bare_desk, bare_desk.office, SECRET
    async with Receiver().serving() as hook:
        office.configure(hook.connectors())
        await office.start()
        await desk.set_up()
        await desk.start()
        hook.answers.extend([504, 402])
        model.script("secretary", pay())
        flow = await office.client.spawn("secretary", "付印刷費")

        await desk.post("approvals", "送到：webhook 127")
        await fake.chairman.click(await desk.post("approvals", "1200.50"), "批准")
        await fake.chairman.click(await desk.post("approvals", "結果不明"), "重試")
        failed = await desk.post("approvals", "❌ 執行失敗")
        await desk.post("approvals", "已重試")
        await fake.chairman.click(failed, "重試")
        await desk.post("decision-log", "✅ 已執行")

        await office.until("flow.ended", lambda event: event.flow == flow.id)
        await desk.settle()
        assert len(hook.received) == 3 and len(fake.posts("approvals", "已執行：webhook")) >= 1
