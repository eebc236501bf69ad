async def test_reaches_approval(office, model):
    flow = await office.quant()
    assert flow.status == "awaiting_approval", flow.escalation
    await office.client.approve(flow.approvals[0].id)
    assert (await office.wait(flow)).status == "completed"
