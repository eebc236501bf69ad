"""The expected numbers are the first four of each vector from sentence-transformers 6.3.0, in float32."""

import os

import numpy as np
import pytest

from kingclaw.company.schema import Embedding
from kingclaw.errors import Unavailable
from kingclaw.platform.settings import Settings
from services.memory.embedding import embedder_for
from tests.support.tiny_encoder import TEXTS, write_encoder

TINY = {
    "bert": [
        [-0.021015, 0.096326, -0.377468, 0.479134],
        [-0.211269, -0.188431, -0.276479, 0.440563],
        [-0.373877, 0.204733, -0.272909, 0.446438],
    ],
    "xlm-roberta": [
        [0.429656, -0.243646, -0.357059, 0.43158],
        [0.1251, -0.2484, -0.359358, 0.410148],
        [0.212878, -0.365967, -0.304042, 0.423652],
    ],
}
DEFAULT = {
    "今天回測發現台積電在OB支撐附近反彈": [0.064711, 0.044268, 0.036543, 0.034761],
    "can we use leverage": [0.029136, -0.008084, 0.012525, 0.038564],
    "Ｆｕｌｌ－ｗｉｄｔｈ，简体 café 🙂\ttab\nline": [0.018923, 0.074784, 0.027928, 0.037588],
    "停損設在兩倍 ATR。The stop is two ATRs. " * 45: [-0.01068, 0.057198, 0.11092, 0.059419],
}


@pytest.fixture
def embedder(tmp_path):
    return embedder_for(Embedding("./model"), Settings({"KINGCLAW_HOME": str(tmp_path)}))


@pytest.mark.parametrize("kind", TINY)
async def test_the_vectors_are_those_of_sentence_transformers(embedder, tmp_path, kind):
    write_encoder(tmp_path / "model", kind)
    np.testing.assert_allclose(np.array(await embedder.embed(TEXTS))[:, :4], TINY[kind], atol=5e-6)


@pytest.mark.skipif(not os.environ.get("KINGCLAW_TEST_EMBEDDINGS"), reason="it downloads the default model")
async def test_so_are_those_of_the_default_model():
    vectors = await embedder_for(Embedding(), Settings({})).embed([*DEFAULT])
    np.testing.assert_allclose(np.array(vectors)[:, :4], [*DEFAULT.values()], atol=5e-6)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.safetensors", lambda content: content[:-10], "cut short"),
        ("model.safetensors", lambda _: b"version https://git-lfs", "not a safetensors file"),
        ("config.json", lambda content: content.replace(b"bert", b"mpnet"), "only plain BERT"),
        ("modules.json", lambda content: content.replace(b"models.Pooling", b"models.Dense"), "only plain"),
    ],
)
async def test_a_model_that_would_give_wrong_vectors_is_refused_until_it_is_mended(
    embedder, tmp_path, name, damage, cause
):
    file = write_encoder(tmp_path / "model", "bert") / name
    file.write_bytes(damage(whole := file.read_bytes()))
    with pytest.raises(Unavailable, match=cause):
        await embedder.embed_query("buy")
    file.write_bytes(whole)
    assert len(await embedder.embed_query("buy")) == 8
