"""Which model each role runs on: `[models.NAME]` in company.toml, completed by the environment."""

from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import urlsplit

from kingclaw.company.schema import Company
from kingclaw.errors import BadInput, unknown
from kingclaw.settings import Settings
from proto.task_events import Api

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class ModelEndpoint:
    name: str
    base_url: str
    api: Api
    api_key: str = field(default="", repr=False)
    reasoning_effort: str | None = None
    max_output_tokens: int | None = None

    @property
    def at_openai(self) -> bool:
        return self.host == urlsplit(OPENAI_URL).netloc

    @property
    def host(self) -> str:
        """Where it is, without any password in the URL."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


def is_rehearsal(company: Company, settings: Settings) -> bool:
    """True only if nothing is said about a model. Half a configuration is an error, not a rehearsal."""
    in_environment = any(map(settings.get, ["KINGCLAW_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL"]))
    return not in_environment and not any(m.name or m.base_url for m in company.config.models.values())


def model_for(role: str, company: Company, settings: Settings) -> ModelEndpoint:
    profile = company.roles[role].model
    model = company.config.models[profile]
    name = model.name or settings.get("KINGCLAW_MODEL")
    if name is None:
        raise BadInput(
            f"no model is named: set KINGCLAW_MODEL, or `name` under [models.{profile}] in company.toml"
        )

    base_url = model.base_url or settings.get("OPENAI_BASE_URL") or OPENAI_URL
    try:
        parts = urlsplit(base_url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        source = f"base_url under [models.{profile}]" if model.base_url else "OPENAI_BASE_URL"
        raise BadInput(f"{source} must look like https://host/v1") from None
    at_openai = parts.hostname == urlsplit(OPENAI_URL).hostname

    # A model with an address of its own is not sent the key that belongs to another.
    variable = model.api_key_env or (None if model.base_url and not at_openai else "OPENAI_API_KEY")
    key = settings.get(variable) if variable else None
    if key is None and (at_openai or model.api_key_env):
        raise BadInput(f"the model {name} needs a key: set {variable}")
    if key is not None and not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds characters that no key has; copy it again")

    api = model.api or (settings.get("KINGCLAW_MODEL_API") or ("responses" if at_openai else "chat")).lower()
    for known in get_args(Api):
        if api == known:
            return ModelEndpoint(
                name, base_url, known, key or "", model.reasoning_effort, model.max_output_tokens
            )
    raise BadInput(unknown("KINGCLAW_MODEL_API", api, get_args(Api)))
