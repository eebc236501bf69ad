import pytest
from aiohttp import web

from kingclaw.company.schema import Embedding
from kingclaw.errors import BadInput, Unavailable
from kingclaw.platform.settings import Settings
from services.memory.embedding import embedder_for
from services.memory.embedding.base import unit

pytestmark = pytest.mark.slow


async def embed(embeddings, texts, environ=None, **config):
    embedder = embedder_for(Embedding("fake", embeddings.url, **config), Settings(environ or {}))
    try:
        return await embedder.embed(texts)
    finally:
        await embedder.close()


async def test_vectors_come_back_in_order_and_of_length_one(embeddings):
    texts = ["槓桿", "廣告", "部署"] * 11
    assert await embed(embeddings, texts) == [unit(embeddings.vector(text)) for text in texts]
    assert [len(texts) for _, texts, _ in embeddings.requests] == [32, 1]
    assert unit([3, 4]) == [0.6, 0.8]


async def test_a_key_goes_only_to_its_own_server(embeddings):
    environ = {"OPENAI_API_KEY": "general", "MINE": "own"}
    await embed(embeddings, ["x"], environ)
    await embed(embeddings, ["x"], environ | {"OPENAI_BASE_URL": embeddings.url})
    await embed(embeddings, ["x"], environ, api_key_env="MINE")
    assert [key for *_, key in embeddings.requests] == [None, "Bearer general", "Bearer own"]


async def test_a_text_too_long_for_the_server_is_embedded_by_its_beginning(embeddings):
    embeddings.reply = lambda texts: web.Response(status=413) if max(map(len, texts)) > 300 else None
    wanted = [unit(embeddings.vector(text)) for text in ("槓桿", "廣告")]
    assert await embed(embeddings, ["槓桿" + "字" * 5000, "廣告"]) == wanted


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"status": 401, "text": "bad key s3cret"}, r"401: bad key \[key\]"),
        ({"status": 400, "text": "no such model"}, "no such model"),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, "307"),
        ({"text": "<html>"}, "no vectors"),
        ({"text": '{"data": []}'}, "one vector of one size"),
        ({"text": '{"data": [{"embedding": [0, 0]}]}'}, "zeros"),
    ],
)
async def test_a_server_that_embeds_nothing_is_down_and_no_text_is_blamed(embeddings, reply, cause):
    embeddings.reply = lambda _: web.Response(**reply)
    with pytest.raises(Unavailable, match=cause):
        await embed(embeddings, ["x"], {"MINE": "s3cret"}, api_key_env="MINE")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (Embedding("text-embedding-3-small"), "set `base_url`"),
        (Embedding("m", "localhost:1234"), "must look like"),
        (Embedding("m", "https://example.com/v1", "MINE"), "set MINE"),
        (Embedding(api_key_env="MINE"), "needs a `base_url`"),
    ],
)
def test_a_setting_that_cannot_work_is_named(config, cause):
    with pytest.raises(BadInput, match=cause):
        embedder_for(config, Settings({}))
