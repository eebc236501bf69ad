"""Reads a safetensors file. The safetensors package cannot give numpy the bfloat16 that our default has."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def read_weights(path: Path) -> dict[str, NDArray[Any]]:
    """Mapped, not read: of a table of 250,000 tokens, only the rows in use take memory."""
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    if start > len(content):
        raise ValueError(f"{path.name} is not a safetensors file")
    weights = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if kind := _TYPES.get(entry.get("dtype")):
            first, last = (start + offset for offset in entry["data_offsets"])
            if last > len(content):
                raise ValueError(f"{path.name} is cut short")
            weights[name] = content[first:last].view(kind).reshape(entry["shape"])
    return weights


def widen(stored: NDArray[Any]) -> Floats:
    if stored.dtype == np.uint16:  # a bfloat16 is the upper half of a float32
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
