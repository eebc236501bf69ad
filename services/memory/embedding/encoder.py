"""The forward pass of a BERT or XLM-RoBERTa sentence encoder, in numpy."""

import json
import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]
from tokenizers import Tokenizer, Truncation

from services.memory.embedding.weights import Floats, read_weights, widen

_WORDS = "embeddings.word_embeddings.weight"
_MODULES = {"Transformer", "Pooling", "Normalize"}


class Encoder:
    """A model in sentence-transformers' layout. Any number of threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._by_first_token = _check(folder, config) == "cls"
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        room = config["max_position_embeddings"] - self._first_position
        wanted = _optional(folder / "sentence_bert_config.json", {}).get("max_seq_length") or room
        self._truncation = Truncation(min(room, wanted, 512))
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()

        stored = {
            name.removeprefix("bert.").removeprefix("roberta."): weight
            for name, weight in read_weights(folder / "model.safetensors").items()
        }
        self._words = stored.pop(_WORDS)
        self._weights = {name: widen(weight) for name, weight in stored.items()}
        # BLAS would take every core, and its threads spin while they wait for one that Postgres is using.
        threadpool_limits(1, "blas")

    def encode(self, texts: Sequence[str]) -> list[list[float]]:
        """The texts are laid end to end, so nothing is spent on padding."""
        tokens = [
            self._tokenizer.encode(
                text, encode_special_tokens=True, padding=None, truncation=self._truncation
            ).ids
            for text in texts
        ]
        spans = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, tokens))])]
        positions = np.concatenate([np.arange(len(ids)) for ids in tokens]) + self._first_position
        x = widen(self._words[np.concatenate(tokens)])
        x += self._weights["embeddings.position_embeddings.weight"][positions]
        x += self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._norm(x, "embeddings")
        for layer in range(self._layers):
            x = self._layer(x, spans, f"encoder.layer.{layer}")
        return [(x[span.start] if self._by_first_token else x[span].mean(axis=0)).tolist() for span in spans]

    def _layer(self, x: Floats, spans: list[slice], name: str) -> Floats:
        queries, keys, values = (
            self._linear(x, f"{name}.attention.self.{part}").reshape(len(x), self._heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        queries /= math.sqrt(queries.shape[-1])
        attended = np.empty_like(queries)
        for span in spans:
            scores = queries[:, span] @ keys[:, span].swapaxes(1, 2)
            scores -= scores.max(axis=-1, keepdims=True)
            np.exp(scores, out=scores)
            attended[:, span] = scores @ values[:, span] / scores.sum(axis=-1, keepdims=True)
        mixed = self._linear(attended.swapaxes(0, 1).reshape(x.shape), f"{name}.attention.output.dense")
        x = self._norm(x + mixed, f"{name}.attention.output")
        inner = self._linear(x, f"{name}.intermediate.dense")
        for start in range(0, len(inner), 32):  # few enough rows to stay in the processor's cache
            inner[start : start + 32] = _gelu(inner[start : start + 32])
        return self._norm(x + self._linear(inner, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, x: Floats, name: str) -> Floats:
        y = x @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y

    def _norm(self, x: Floats, name: str) -> Floats:
        x -= x.mean(axis=-1, keepdims=True)
        x /= np.sqrt(np.square(x).mean(axis=-1, keepdims=True) + self._epsilon)
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x


def _gelu(x: Floats) -> Floats:
    """numpy has no erf. This is Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7 of it."""
    size = np.abs(x)
    t = 1 / (1 + 0.3275911 / math.sqrt(2) * size)
    series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    result: Floats = np.maximum(x, 0) - 0.5 * size * series * np.exp(-0.5 * np.minimum(size, 10) ** 2)
    return result


def _optional(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else default


def _check(folder: Path, config: dict[str, Any]) -> str:
    """Refuse a model that this pass would get wrong. Returns its pooling: cls or mean."""
    shape = (config.get("hidden_act", "gelu"), config.get("position_embedding_type", "absolute"))
    modules = {module["type"].rpartition(".")[2] for module in _optional(folder / "modules.json", [])}
    pooling = _optional(folder / "1_Pooling/config.json", {"pooling_mode": "mean"})
    modes = [
        value if key == "pooling_mode" else key.removeprefix("pooling_mode_").rpartition("_token")[0]
        for key, value in pooling.items()
        if key.startswith("pooling_mode") and value
    ]
    if (
        config.get("model_type") not in ("bert", "xlm-roberta")
        or shape != ("gelu", "absolute")
        or not modules <= _MODULES
        or modes not in (["cls"], ["mean"])
    ):
        raise ValueError(
            "only plain BERT and XLM-RoBERTa models with CLS or mean pooling run in this process; "
            "serve this one, and set `base_url` under [embedding]"
        )
    return str(modes[0])
