import re

import aiohttp
import openai
import pytest

from kingclaw.company.teams import discover
from kingclaw.local.rehearsal.server import rehearsal_model
from kingclaw.platform.text import to_json
from tests.support.office import PRICES


@pytest.fixture
async def url(environ):
    async with rehearsal_model(discover()) as url:
        environ["OPENAI_BASE_URL"] = url
        yield url


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_it_takes_the_quant_order_to_a_packet_with_measured_figures(url, environ, idle_office, api):
    environ |= {"KINGCLAW_MODEL_API": api, "KINGCLAW_LANGUAGE": "en"}
    await idle_office.start()
    sections = (await idle_office.quant()).packet.sections
    assert f"{sections['backtest']['figures']['total_return']:+.1%}" in sections["summary"]["text"]
    assert sections["strategy"]["summary"].startswith("[Rehearsal]")
    assert not re.search("[\u4e00-\u9fff]", to_json(sections))


@pytest.mark.parametrize("bars", [0, 2, 300])
async def test_every_role_can_rehearse_with_any_amount_of_prices(url, office, bars):
    client = office.client
    files = (
        {"data": await client.upload("p.csv", b"\n".join(PRICES.splitlines()[: bars + 1]))} if bars else {}
    )
    flows = {role: await client.spawn(role, "Do your job.", files=files) for role in office.company.roles}
    stopped = {role for role, flow in flows.items() if (await office.wait(flow)).status != "completed"}
    assert stopped == (set() if bars else {"quant_engineer"})


async def test_the_openai_sdk_reads_its_replies_under_any_model_name(url):
    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
        chat = await client.chat.completions.create(model="a", messages=[{"role": "user", "content": "Hi"}])
        response = await client.responses.create(model="b", input="Hi")
    assert chat.choices[0].message.content == response.output_text
    assert response.output_text.startswith("【彩排】")


@pytest.mark.parametrize("body", ["", "[]", '{"messages": 3}', '{"messages": [], "stream": true}'])
async def test_a_request_that_it_cannot_serve_gets_an_error_body(url, body):
    async with aiohttp.ClientSession() as http, http.post(f"{url}/chat/completions", data=body) as response:
        assert response.status == 400 and "rehearsal model" in (await response.json())["error"]["message"]
