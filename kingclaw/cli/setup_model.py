"""The part of `setup` that chooses the model."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from kingclaw.cli.doctor import models_in_use, try_model
from kingclaw.cli.questions import Questions
from kingclaw.cli.runtime import run_to_end
from kingclaw.company.models import is_rehearsal
from kingclaw.errors import BadInput
from kingclaw.platform import secrets_file
from kingclaw.platform.accounts import ACCOUNTS, ANTHROPIC, OPENAI, Account, origin
from kingclaw.platform.settings import Settings

Changes = dict[str, str | None]


class Provider(NamedTuple):
    name: str
    account: Account
    usual_model: str | None
    api: str | None = None
    asks_address: bool = False


_PROVIDERS = (
    Provider("openai", OPENAI, "gpt-5.6-luna"),
    Provider("anthropic", ANTHROPIC, "claude-haiku-4-5", api="anthropic"),
    Provider("compatible", OPENAI, None, asks_address=True),
)


def set_up_model(ask: Questions) -> None:
    ask.heading("setup.model")
    settings, company = Settings(), ask.terminal.company
    if named := [f"[models.{name}]" for name, model in company.config.models.items() if model.name]:
        ask.say("setup.in_company_file", "yellow", tables=", ".join(named))
    works = bool(named or settings.get("KINGCLAW_MODEL")) and _check(ask, settings)
    if works and ask.confirm("setup.keep_model"):
        return
    typed: Changes = {}
    while True:
        now = _after(typed, settings)
        skip = "setup.provider_none" if is_rehearsal(company, settings) else "setup.provider_unchanged"
        titles = [*(ask.words(f"setup.provider_{each.name}") for each in _PROVIDERS), ask.words(skip)]
        number = ask.choose("setup.provider", titles, _PROVIDERS.index(_provider_of(now)))
        if number == len(_PROVIDERS):
            return
        typed = _ask_for(ask, _PROVIDERS[number], now) | _ask_for_other_keys(ask, now)
        if _check(ask, _after(typed, settings)):
            secrets_file.save(settings.home, typed)
            return


def _provider_of(settings: Settings) -> Provider:
    openai, anthropic, compatible = _PROVIDERS
    if (settings.get("KINGCLAW_MODEL_API") or "").lower() == anthropic.api:
        return anthropic
    if settings.get("OPENAI_BASE_URL"):
        return compatible
    return (
        anthropic
        if settings.get(ANTHROPIC.key_variable) and not settings.get(OPENAI.key_variable)
        else openai
    )


def _ask_for(ask: Questions, provider: Provider, now: Settings) -> Changes:
    same, account = provider == _provider_of(now), provider.account
    address = _address(ask, provider, now)
    typed: Changes = {"KINGCLAW_MODEL_API": provider.api, account.url_variable: address}
    # A key belongs to its address, and is offered for no other.
    moved = origin(address or account.default_url) != origin(account.url(now.environ))
    ask.say(f"setup.key_{provider.name}")
    typed[account.key_variable] = ask.secret("setup.key", None if moved else now.get(account.key_variable))
    typed["KINGCLAW_MODEL"] = ask.text(
        "setup.model_name", (same and now.get("KINGCLAW_MODEL")) or provider.usual_model
    )
    if same and provider.asks_address and not moved:
        typed["KINGCLAW_MODEL_API"] = now.get("KINGCLAW_MODEL_API")
    return typed


def _address(ask: Questions, provider: Provider, now: Settings) -> str | None:
    """None is the provider's own. An address that is exported may be another program's, so he is asked."""
    account = provider.account
    present = now.get(account.url_variable)
    if provider.asks_address:
        return ask.text("setup.address", present)
    if present is None or origin(present) == origin(account.default_url):
        return None
    is_exported = present == os.environ.get(account.url_variable, "").strip()
    if account is OPENAI and not is_exported:  # it is the compatible server, which he is leaving
        return None
    is_saved = present == secrets_file.read(now.home).get(account.url_variable)
    host = (origin(present) or ("", "?"))[1]
    meant = ask.confirm("setup.other_address", default=is_saved, name=account.url_variable, host=host)
    return present if meant else None


def _ask_for_other_keys(ask: Questions, now: Settings) -> Changes:
    """Those that company.toml names."""
    names = {model.api_key_env or "" for model in ask.terminal.company.config.models.values()}
    others = sorted(names - {"", *(account.key_variable for account in ACCOUNTS)})
    return {name: ask.secret("setup.named_key", now.get(name), name=name) for name in others}


def _after(typed: Mapping[str, str | None], settings: Settings) -> Settings:
    """What he typed is what gets checked. The API that is taken out of the file may still be exported."""
    changed = {name: value or "" for name, value in typed.items()}
    if changed.get("KINGCLAW_MODEL_API") == "":
        changed["KINGCLAW_MODEL_API"] = os.environ.get("KINGCLAW_MODEL_API", "")
    return Settings({**settings.environ, **changed})


def _check(ask: Questions, settings: Settings) -> bool:
    company = ask.terminal.company
    try:
        models = models_in_use(company, settings)
    except BadInput as error:
        ask.say("setup.model_incomplete", "red", reason=error)
        return False
    for model in models:
        ask.say("setup.calling", name=model.name, host=model.host)
        detail, status, code = run_to_end(try_model(model, company))
        if status == "failed":
            ask.say(f"setup.model_{code if code in ('key', 'quota') else 'failed'}", "red", reason=detail)
            return False
        ask.say(f"setup.model_{status}", "green" if status == "ok" else "yellow")
    return True
