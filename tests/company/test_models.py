import pytest

from kingclaw.company.models import is_rehearsal, model_for
from kingclaw.errors import BadInput
from kingclaw.platform.accounts import ANTHROPIC, OPENAI
from kingclaw.platform.settings import Settings

OTHER = "https://models.example/v1"
NAMED = {"KINGCLAW_MODEL": "m"}
KEYED = NAMED | {"OPENAI_API_KEY": "secret"}


@pytest.fixture
def configure(load):
    return lambda table, environ: (load({"company.toml": f"[models.default]\n{table}"}), Settings(environ))


def test_with_nothing_said_about_a_model_the_company_rehearses(configure):
    assert is_rehearsal(*configure("", {"OPENAI_API_KEY": " ", "KINGCLAW_MODEL": ""}))


@pytest.mark.parametrize(
    ("table", "environ", "cause"),
    [
        ("", {"OPENAI_API_KEY": "secret"}, "set KINGCLAW_MODEL"),
        ("", {"OPENAI_BASE_URL": OTHER}, "set KINGCLAW_MODEL"),
        ("", {"KINGCLAW_MODEL_API": "chat"}, "set KINGCLAW_MODEL"),
        (f'base_url = "{OTHER}"', {}, "set KINGCLAW_MODEL"),
        ('api_key_env = "MY_KEY"', {"MY_KEY": "secret"}, "set KINGCLAW_MODEL"),
        ("", NAMED, "set OPENAI_API_KEY"),
        ('name = "m"', {}, "set OPENAI_API_KEY"),
        (f'base_url = "{OTHER}"\napi_key_env = "MY_KEY"', KEYED, "set MY_KEY"),
        (f'base_url = "{OPENAI.default_url}"', KEYED | {"OPENAI_BASE_URL": OTHER}, "api_key_env"),
        ("", NAMED | {"OPENAI_API_KEY": "secret…"}, "copy it again"),
        ("", KEYED | {"OPENAI_BASE_URL": "localhost:11434"}, "OPENAI_BASE_URL must look like"),
        ('base_url = "http://user:secret@host:port"', NAMED, r"base_url under \[models.default\]"),
        ("", KEYED | {"KINGCLAW_MODEL_API": "respones"}, "did you mean 'responses'"),
    ],
)
def test_half_a_configuration_is_an_error_and_not_a_rehearsal(configure, table, environ, cause):
    company, settings = configure(table, environ)
    assert not is_rehearsal(company, settings)
    with pytest.raises(BadInput, match=cause) as raised:
        model_for("ceo", company, settings)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("table", "environ", "expected"),
    [
        ("", {}, (OPENAI.default_url, "responses", "secret")),
        ("", {"OPENAI_BASE_URL": OTHER}, (OTHER, "chat", "secret")),
        (
            f'base_url = "{OPENAI.default_url}"',
            {"KINGCLAW_MODEL_API": "Chat"},
            (OPENAI.default_url, "chat", "secret"),
        ),
        (f'base_url = "{OTHER}"', {"OPENAI_BASE_URL": f"{OTHER}/"}, (OTHER, "chat", "secret")),
        (f'base_url = "{OTHER}"', {}, (OTHER, "chat", "")),
        (f'base_url = "{OTHER}"', {"OPENAI_BASE_URL": "https://models.example:8443"}, (OTHER, "chat", "")),
        (f'base_url = "{OTHER}"\napi_key_env = "MY_KEY"', {"MY_KEY": "mine"}, (OTHER, "chat", "mine")),
    ],
)
def test_a_key_goes_only_to_the_address_that_it_was_given_for(configure, table, environ, expected):
    model = model_for("ceo", *configure(table, KEYED | environ))
    assert (model.base_url, model.api, model.api_key) == expected
    assert "secret" not in repr(model)


@pytest.mark.parametrize("key", ["api_key_env", "api_key"])
def test_a_key_pasted_into_the_file_is_refused_without_being_shown(configure, key):
    with pytest.raises(BadInput, match="api_key_env") as raised:
        configure(f'{key} = "sk-secret"', {})
    assert "secret" not in str(raised.value)


def test_a_role_runs_on_the_model_that_its_file_names(load):
    files = {"company.toml": '[models.big]\nname = "big-1"', "roles/reviewer.toml": 'model = "big"'}
    company = load(files)
    assert [model_for(role, company, Settings(KEYED)).name for role in ("reviewer", "ceo")] == ["big-1", "m"]


def test_both_tiers_are_the_default_model_but_for_what_they_say(load):
    assert len({model_for(role, load({}), Settings(KEYED)) for role in ("reviewer", "secretary")}) == 1
    tables = '[models.default]\napi_key_env = "MY_KEY"\n[models.cheap]\nname = "small"\n'
    company = load({"company.toml": f'{tables}[models.strong]\nbase_url = "{OTHER}"'})
    models = [model_for(r, company, Settings(KEYED | {"MY_KEY": "mine"})) for r in ("secretary", "reviewer")]
    assert [(model.name, model.api_key) for model in models] == [("small", "mine"), ("m", "")]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('fallbacks = ["spar"]\n[models.spare]', "did you mean 'spare'"),
        ('fallbacks = ["spare"]\n[models.spare]\nname = "rehearsal"', "cannot be a fallback"),
    ],
)
def test_a_fallback_is_a_configured_model_and_never_the_rehearsal(configure, table, cause):
    with pytest.raises(BadInput, match=cause):
        model_for("ceo", *configure(table, KEYED))


@pytest.mark.parametrize(
    ("name", "output"),
    [("gpt-5-mini", 2), ("openai/GPT-5-mini", 2), ("gpt-5-2025-08-07", 10), ("qwen-of-mine", None)],
)
def test_a_price_is_found_by_the_whole_name(configure, name, output):
    price = model_for("ceo", *configure(f'name = "{name}"', KEYED)).price
    assert (price and price.output) == output


@pytest.mark.parametrize("url", [OTHER, "https://openrouter.ai/api/v1"])
@pytest.mark.parametrize(
    "name",
    [
        *("anthropic/claude-opus-5.5", "gpt-5.6", "gpt-4o", "gemini-3.5-flash"),
        *("deepseek-chat", "deepseek/deepseek-v4-pro", "kimi-k2.5", "moonshotai/kimi-k3"),
    ],
)
def test_common_models_have_a_price_wherever_they_are_served(configure, name, url):
    price = model_for("ceo", *configure(f'name = "{name}"\nbase_url = "{url}"', {})).price
    assert 0 < price.cached < price.input < price.output


@pytest.mark.parametrize(
    ("name", "api"),
    [
        *((name, "responses") for name in ["gpt-5.6", "openai/gpt-6-luna", "GPT-6.2-sol", "prod-gpt-5-6"]),
        *(
            (name, "chat")
            for name in ["gpt-5.5", "gpt-4o", "gpt-35-turbo", "gpt-oss-20b", "gpt-5-2025-08-07"]
        ),
        *((name, "chat") for name in ["gpt-j-6b", "gpt-oss:120b"]),
    ],
)
def test_a_recent_gpt_is_called_by_responses_at_any_address(configure, name, api):
    environ = {"KINGCLAW_MODEL": name, "OPENAI_BASE_URL": "https://mine.openai.azure.com/openai/v1"}
    assert model_for("ceo", *configure("", environ)).api == api


CLAUDE = {"KINGCLAW_MODEL": "claude-opus-5-5", "ANTHROPIC_API_KEY": "ant", "OPENAI_API_KEY": "secret"}
GATEWAY = {"OPENAI_BASE_URL": OTHER}


@pytest.mark.parametrize(
    ("table", "environ", "expected"),
    [
        ("", {}, (ANTHROPIC.default_url, "anthropic", "ant")),
        ("", {"ANTHROPIC_BASE_URL": OTHER}, (OTHER, "anthropic", "ant")),
        ("", GATEWAY, (OTHER, "chat", "secret")),
        ('api = "anthropic"', GATEWAY, (ANTHROPIC.default_url, "anthropic", "ant")),
        ('api = "anthropic"', GATEWAY | {"ANTHROPIC_API_KEY": ""}, (OTHER, "anthropic", "secret")),
        (f'api = "anthropic"\nbase_url = "{OTHER}"', {}, (OTHER, "anthropic", "")),
        (f'base_url = "{OTHER}"', {}, (OTHER, "chat", "")),
        ('name = "other"', {"KINGCLAW_MODEL_API": "anthropic"}, (ANTHROPIC.default_url, "anthropic", "ant")),
        (
            '[models.strong]\nname = "gpt-4o"',
            {"KINGCLAW_MODEL_API": "anthropic"},
            (OPENAI.default_url, "responses", "secret"),
        ),
    ],
)
def test_claude_goes_to_anthropic_unless_he_names_another_server(configure, table, environ, expected):
    model = model_for("ceo", *configure(table, CLAUDE | environ))
    assert (model.base_url, model.api, model.api_key) == expected


def test_claude_needs_its_own_key_and_may_be_named_as_a_router_names_it(configure):
    with pytest.raises(BadInput, match="set ANTHROPIC_API_KEY"):
        model_for("ceo", *configure("", CLAUDE | {"ANTHROPIC_API_KEY": ""}))
    assert (
        model_for("ceo", *configure('name = "anthropic/claude-opus-5.5"', CLAUDE)).name == "claude-opus-5-5"
    )
    assert is_rehearsal(*configure("", {"ANTHROPIC_API_KEY": "for another program"}))
