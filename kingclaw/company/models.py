"""Which model each role runs on: `[models.NAME]` in company.toml, completed by the environment."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args
from urllib.parse import urlsplit

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.schema import Model, Price
from kingclaw.errors import BadInput, unknown
from kingclaw.platform.settings import Settings
from proto.task_events import Api

OPENAI_URL = "https://api.openai.com/v1"
REHEARSAL = "rehearsal"
CONTEXT_TOKENS = 128_000
CONCURRENT_CALLS = 64
_REPLY_TOKENS = 8000
_TIERS = ("cheap", "strong")
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class ModelEndpoint:
    name: str
    base_url: str
    api: Api
    api_key: str = field(default="", repr=False)
    reasoning_effort: str | None = None
    max_output_tokens: int | None = None
    context_tokens: int = CONTEXT_TOKENS
    concurrent_calls: int = CONCURRENT_CALLS
    price: Price | None = None
    fallbacks: tuple["ModelEndpoint", ...] = ()

    @property
    def reply_tokens(self) -> int:
        """What is set aside for a reply, in the budgets and in the context."""
        return self.max_output_tokens or min(_REPLY_TOKENS, self.context_tokens // 4)

    @property
    def at_openai(self) -> bool:
        return _origin(self.base_url) == _origin(OPENAI_URL)

    @property
    def host(self) -> str:
        """Where it is, without any password in the URL."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


def _origin(url: str) -> tuple[str, str, int] | None:
    """Scheme, host and port, or None if it is no web address."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    return None


def is_rehearsal(company: Company, settings: Settings) -> bool:
    """True only if nothing is said about a model. Half a configuration is an error, not a rehearsal."""
    variables = ["KINGCLAW_MODEL", "KINGCLAW_MODEL_API", "OPENAI_API_KEY", "OPENAI_BASE_URL"]
    return not any(map(settings.get, variables)) and all(m == Model() for m in company.config.models.values())


def model_for(role: str, company: Company, settings: Settings) -> ModelEndpoint:
    """With its own fallbacks; theirs are not followed."""
    profile, model = _settings_of(company.roles[role].model, company)
    first = _endpoint(profile, model, company, settings)
    others = [_endpoint(*_settings_of(name, company), company, settings) for name in model.fallbacks or ()]
    if any(REHEARSAL in other.name.lower() for other in others):
        raise BadInput(f"the rehearsal model cannot be a fallback; take it out of [models.{profile}]")
    return replace(first, fallbacks=tuple(other for other in dict.fromkeys(others) if other != first))


def _settings_of(profile: str, company: Company) -> tuple[str, Model]:
    """With the table that an error should name. A tier with its own address inherits nothing."""
    models = company.config.models
    if profile not in _TIERS or models[profile].base_url:
        return profile, models[profile]
    given = {
        key: value for key, value in msgspec.structs.asdict(models[profile]).items() if value is not None
    }
    return profile if given else "default", msgspec.structs.replace(models["default"], **given)


def _price_of(name: str, company: Company) -> Price | None:
    """A router's prefix and a snapshot's date are ignored, unless the table lists the name with them."""
    listed = {key.lower(): price for key, price in company.prices.models.items()}
    plain = re.sub(r"^.*/|-\d{4}-?\d\d-?\d\d$", "", name.lower())
    return listed.get(name.lower()) or listed.get(plain)


def _endpoint(profile: str, model: Model, company: Company, settings: Settings) -> ModelEndpoint:
    name = _name(profile, model, settings)
    usual_url = settings.get("OPENAI_BASE_URL") or OPENAI_URL
    base_url = model.base_url or usual_url
    if (origin := _origin(base_url)) is None:
        source = f"base_url under [models.{profile}]" if model.base_url else "OPENAI_BASE_URL"
        raise BadInput(f"{source} must look like https://host/v1")
    at_openai = origin == _origin(OPENAI_URL)

    # OPENAI_API_KEY belongs to OPENAI_BASE_URL, and is sent nowhere else, not even to OpenAI.
    variable = model.api_key_env or ("OPENAI_API_KEY" if origin == _origin(usual_url) else None)
    key = _key(variable, settings)
    if not key and (at_openai or model.api_key_env):
        missing = variable or f"`api_key_env` under [models.{profile}] in company.toml"
        raise BadInput(f"the model {name} needs a key: set {missing}")

    return ModelEndpoint(
        name,
        base_url,
        model.api or _usual_api(settings, at_openai=at_openai),
        key,
        model.reasoning_effort,
        model.max_output_tokens,
        model.context_tokens or CONTEXT_TOKENS,
        model.concurrent_calls or CONCURRENT_CALLS,
        _price_of(name, company),
    )


def _name(profile: str, model: Model, settings: Settings) -> str:
    if name := model.name or settings.get("KINGCLAW_MODEL"):
        return name
    raise BadInput(
        f"no model is named: set KINGCLAW_MODEL, or `name` under [models.{profile}] in company.toml"
    )


def _key(variable: str | None, settings: Settings) -> str:
    key = (variable and settings.get(variable)) or ""
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"{variable} holds characters that no key has; copy it again")
    return key


def _usual_api(settings: Settings, *, at_openai: bool) -> Api:
    apis: tuple[Api, ...] = get_args(Api)
    api = (settings.get("KINGCLAW_MODEL_API") or ("responses" if at_openai else "chat")).lower()
    for known in apis:
        if api == known:
            return known
    raise BadInput(unknown("KINGCLAW_MODEL_API", api, apis))
