"""Writes a very small sentence encoder, with arbitrary but fixed weights, in sentence-transformers' layout.

    python tests/support/tiny_encoder.py

prints what sentence-transformers makes of it, for tests/memory/search/test_local.py. That library is not a
dependency, so run this in an environment that has it.
"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "stop", "loss", "buy", "停損"]
TEXTS = ["stop loss", "停損 buy nothing", "buy stop " * 20]  # the last is longer than the model's window
KINDS = {"bert": ("mean_tokens", "F32"), "xlm-roberta": ("cls_token", "BF16")}
WIDTH, INNER, POSITIONS, LAYERS = 8, 16, 20, 2


def write_encoder(folder, kind):
    pooling, dtype = KINDS[kind]
    modes = {f"pooling_mode_{mode}": mode == pooling for mode in ("cls_token", "mean_tokens")}
    files = {
        "config.json": {
            "model_type": kind,
            "vocab_size": len(WORDS),
            "hidden_size": WIDTH,
            "intermediate_size": INNER,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": 2,
            "max_position_embeddings": POSITIONS,
            "type_vocab_size": 1,
            "pad_token_id": 1,
            "layer_norm_eps": 1e-5,
        },
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{module}"}
            for n, (path, module) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
        ],
        "1_Pooling/config.json": {"word_embedding_dimension": WIDTH, **modes},
        "sentence_bert_config.json": {"max_seq_length": 16},
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>"},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]},
            "model": {
                "type": "WordLevel",
                "vocab": {word: n for n, word in enumerate(WORDS)},
                "unk_token": "<unk>",
            },
        },
    }
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "model.safetensors").write_bytes(_safetensors(dtype))
    return folder


def _shapes():
    tables = {"word": len(WORDS), "position": POSITIONS, "token_type": 1}
    for name, rows in tables.items():
        yield f"embeddings.{name}_embeddings.weight", (rows, WIDTH)
    layer = {
        **{f"attention.self.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")},
        "attention.output.dense": (WIDTH, WIDTH),
        "attention.output.LayerNorm": (WIDTH,),
        "intermediate.dense": (INNER, WIDTH),
        "output.dense": (WIDTH, INNER),
        "output.LayerNorm": (WIDTH,),
    }
    parts = {f"encoder.layer.{n}.{name}": shape for n in range(LAYERS) for name, shape in layer.items()}
    for name, shape in {"embeddings.LayerNorm": (WIDTH,), **parts}.items():
        yield f"{name}.weight", shape
        yield f"{name}.bias", shape[:1]


def _safetensors(dtype):
    header, data = {}, b""
    for name, shape in _shapes():
        # numpy never changes RandomState's stream. Sixty-fourths are exact in bfloat16.
        values = np.random.RandomState(zlib.crc32(name.encode())).randint(-32, 33, shape) / 64
        values = (values + name.endswith("LayerNorm.weight")).astype("<f4")
        raw = (values if dtype == "F32" else (values.view("<u4") >> 16).astype("<u2")).tobytes()
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


if __name__ == "__main__":
    from sentence_transformers import SentenceTransformer

    for kind in KINDS:
        with tempfile.TemporaryDirectory() as name:
            model = SentenceTransformer(
                str(write_encoder(Path(name), kind)), model_kwargs={"dtype": "float32"}
            )
            vectors = model.encode(TEXTS, normalize_embeddings=True)
            print(kind, vectors[:, :4].astype(float).round(6).tolist())
