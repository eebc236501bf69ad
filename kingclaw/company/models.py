"""Which model each role runs on: `[models.NAME]` in company.toml, completed by the environment."""

from dataclasses import dataclass, field, replace
from typing import get_args
from urllib.parse import urlsplit

import msgspec

from kingclaw.company.company import Company
from kingclaw.company.prices import catalogue_price, own_price
from kingclaw.company.providers import Provider, is_claude, is_recent_gpt, may_see, provider_at
from kingclaw.company.schema import CAUTIOUS_PRICE, Model, Price
from kingclaw.errors import BadInput, unknown
from kingclaw.platform.accounts import ANTHROPIC, OPENAI, Account, origin
from kingclaw.platform.settings import Settings
from proto.task_events import Api

REHEARSAL = "rehearsal"
CONTEXT_TOKENS = 128_000
CONCURRENT_CALLS = 64
_REPLY_TOKENS = 8000
_TIERS = ("cheap", "strong")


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
    provider: Provider | None = None
    own_price: Price | None = None  # from his prices.toml
    cautious_price: Price = CAUTIOUS_PRICE
    fallbacks: tuple["ModelEndpoint", ...] = ()
    key_variable: str | None = field(default=None, compare=False)  # if its table names one
    vision: bool | None = None  # if its table says

    @property
    def sees(self) -> bool:
        return may_see(self.name) if self.vision is None else self.vision

    @property
    def reply_tokens(self) -> int:
        """What is set aside for a reply, in the budgets and in the context."""
        return self.max_output_tokens or min(_REPLY_TOKENS, self.context_tokens // 4)

    @property
    def price(self) -> Price | None:
        """None if it is unknown, and calls are booked at the provider's figure or the cautious price."""
        return self.price_at(0)

    def price_at(self, input_tokens: int) -> Price | None:
        return self.own_price or catalogue_price(self.name, self.base_url, self.provider, input_tokens)

    @property
    def label(self) -> str:
        """What tells it from other endpoints, in events and messages."""
        return f"{self.name} at {self.host}"

    @property
    def account(self) -> str:
        """What an outage is of. One key may be out of credit while another for the same model is not."""
        return f"{self.label} with {self.key_variable}" if self.key_variable else self.label

    @property
    def host(self) -> str:
        """Where it is, without any password in the URL."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


def is_rehearsal(company: Company, settings: Settings) -> bool:
    """True only if nothing is said about a model. Half a configuration is an error, not a rehearsal."""
    variables = ["KINGCLAW_MODEL", "KINGCLAW_MODEL_API", "OPENAI_API_KEY", "OPENAI_BASE_URL"]
    return not any(map(settings.get, variables)) and all(m == Model() for m in company.config.models.values())


def model_for(role: str, company: Company, settings: Settings) -> ModelEndpoint:
    """With its own fallbacks; theirs are not followed."""
    company.require("role", role, company.roles)  # it may have been dismissed in mid-task
    profile, model = _settings_of(company.roles[role].model, company)
    first = endpoint_of(profile, model, company, settings)
    others = [endpoint_of(*_settings_of(name, company), company, settings) for name in model.fallbacks or ()]
    if any(REHEARSAL in other.name.lower() for other in others):
        raise BadInput(f"the rehearsal model cannot be a fallback; take it out of [models.{profile}]")
    if name := company.staff.model_names.get(role):
        # The table's own model stands behind it, so that a misspelt name silences nobody.
        first, others = _renamed(first, name, profile, model, company, settings), [first, *others]
    return replace(first, fallbacks=tuple(other for other in dict.fromkeys(others) if other != first))


def _renamed(
    usual: ModelEndpoint, name: str, profile: str, model: Model, company: Company, settings: Settings
) -> ModelEndpoint:
    """Another model at the same address with the same key, wherever its name would have sent it."""
    api = "anthropic" if usual.api == "anthropic" else model.api
    pinned = msgspec.structs.replace(model, name=name, base_url=usual.base_url, api=api, vision=None)
    return replace(endpoint_of(profile, pinned, company, settings), api_key=usual.api_key)


def _settings_of(profile: str, company: Company) -> tuple[str, Model]:
    """With the table that an error should name. A tier with its own address inherits nothing."""
    models = company.config.models
    if profile not in _TIERS or models[profile].base_url:
        return profile, models[profile]
    given = {
        key: value for key, value in msgspec.structs.asdict(models[profile]).items() if value is not None
    }
    return profile if given else "default", msgspec.structs.replace(models["default"], **given)


def endpoint_of(profile: str, model: Model, company: Company, settings: Settings) -> ModelEndpoint:
    name = _name(profile, model, settings)
    api = model.api or _api_from_environment(model, company, settings)
    if api is None and _goes_to_anthropic(name, model, settings):
        api = "anthropic"
    account = _account_for(api, model, settings)
    base_url = model.base_url or account.url(settings.environ)
    if (server := origin(base_url)) is None:
        source = f"base_url under [models.{profile}]" if model.base_url else account.url_variable
        raise BadInput(f"{source} must look like https://host/v1")

    is_accounts = server == origin(account.url(settings.environ))
    variable = model.api_key_env or (account.key_variable if is_accounts else None)
    key = _key(variable, settings)
    if not key and (server == origin(account.default_url) or model.api_key_env):
        missing = variable or f"`api_key_env` under [models.{profile}] in company.toml"
        raise BadInput(f"the model {name} needs a key: set {missing}")

    provider = model.provider or provider_at(base_url)
    # With no reasoning, Chat Completions takes tools, and a gateway may have nothing else.
    needs_responses = provider == "openai" or (is_recent_gpt(name) and model.reasoning_effort != "none")
    return ModelEndpoint(
        # Routers write anthropic/claude-opus-5.5 for what Anthropic calls claude-opus-5-5.
        name.removeprefix("anthropic/").replace(".", "-") if provider == "anthropic" else name,
        base_url,
        api or ("responses" if needs_responses else "chat"),
        key,
        model.reasoning_effort,
        model.max_output_tokens,
        model.context_tokens or CONTEXT_TOKENS,
        model.concurrent_calls or CONCURRENT_CALLS,
        provider,
        own_price(name, company.prices),
        company.prices.unknown,
        key_variable=model.api_key_env,
        vision=model.vision,
    )


def _goes_to_anthropic(name: str, model: Model, settings: Settings) -> bool:
    """Claude does, unless he has named another server for it: a key that lies about must not reroute it."""
    if not is_claude(name):
        return False
    if model.base_url:
        return origin(model.base_url) in {
            origin(ANTHROPIC.default_url),
            origin(ANTHROPIC.url(settings.environ)),
        } - {None}
    usual = origin(OPENAI.url(settings.environ))
    if usual == origin(OPENAI.default_url):
        return True
    is_named = usual == origin(ANTHROPIC.default_url) or settings.get(ANTHROPIC.url_variable)
    return bool(is_named and settings.get(ANTHROPIC.key_variable))


def _account_for(api: Api | None, model: Model, settings: Settings) -> Account:
    """With nothing set for Anthropic, its API is spoken to the gateway at OPENAI_BASE_URL."""
    if api != "anthropic":
        return OPENAI
    has_own = settings.get(ANTHROPIC.url_variable) or settings.get(ANTHROPIC.key_variable)
    usual = origin(OPENAI.url(settings.environ))
    is_gateway = usual != origin(OPENAI.default_url) and (
        not model.base_url or origin(model.base_url) == usual
    )
    return OPENAI if is_gateway and not has_own else ANTHROPIC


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


def _api_from_environment(model: Model, company: Company, settings: Settings) -> Api | None:
    apis: tuple[Api, ...] = get_args(Api)
    if not (typed := (settings.get("KINGCLAW_MODEL_API") or "").lower()):
        return None
    is_another = model.name not in (None, company.config.models["default"].name)
    if typed == "anthropic" and is_another and not is_claude(model.name or ""):
        return None  # such as a fallback at another provider
    for api in apis:
        if typed == api:
            return api
    raise BadInput(unknown("KINGCLAW_MODEL_API", typed, apis))
