"""Fetches a model's files from Hugging Face into its usual cache."""

from contextlib import suppress
from pathlib import Path

import structlog

_OPTIONAL = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
_REQUIRED = ("tokenizer.json", "model.safetensors")


def download(name: str) -> Path:
    """The model's folder. Once it is complete, the network is never used again."""
    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # The weights come last, so a folder that has them is complete.
    cached = [hub.try_to_load_from_cache(name, file) for file in ("config.json", *_REQUIRED)]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent

    structlog.get_logger().info("embedding_model_downloading", model=name)
    disable_progress_bars()
    folder = Path(hub.hf_hub_download(name, "config.json")).parent
    revision = folder.name  # the rest comes from the same commit
    for file in _OPTIONAL:
        with suppress(RemoteEntryNotFoundError):
            hub.hf_hub_download(name, file, revision=revision)
    for file in _REQUIRED:
        hub.hf_hub_download(name, file, revision=revision)
    return folder
