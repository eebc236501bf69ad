from tests.support.model import call, submit


async def test_a_long_summary_is_never_cut_inside_a_figure(office, model):
    for filler in range(489, 500, 2):
        summary = f"{'字' * filler}1,234,567.89{'字' * 50}"
        model.always("finance_researcher", submit(summary=summary))
        flow = await office.spawn("finance_researcher")
        model.script("secretary", call("flow_status", flow=flow.id))
        await office.client.send("secretary", "And?")
        gist = model.by("secretary")[-1].results[0]["steps"][0]["gist"]
        assert gist.replace("字", "") in ("…", "1,234,567.89…") and len(gist) > 480
