"""Where speech and images go: the server that their table names, or else the model's own."""

from kingclaw.company.company import Company
from kingclaw.company.models import ModelEndpoint, endpoint_of, is_rehearsal
from kingclaw.company.providers import TRANSCRIBE_NOTHING
from kingclaw.company.schema import Images, Model, Speech
from kingclaw.platform.accounts import OPENAI
from kingclaw.platform.settings import Settings


def side_endpoint(
    name: str, table: Speech | Images, company: Company, settings: Settings
) -> ModelEndpoint | None:
    """None if there is none. Raises BadInput if the one that he has named lacks its key."""
    if table.model == "none" or is_rehearsal(company, settings):
        return None
    own = [Model(base_url=table.base_url, api_key_env=table.api_key_env)]
    for server in own if table.base_url or table.api_key_env else _servers_in_use(company, settings):
        asked = Model(table.model, server.base_url, "chat", server.provider, server.api_key_env)
        model = endpoint_of(name, asked, company, settings)
        if table.base_url or model.provider not in TRANSCRIBE_NOTHING:  # nor have they OpenAI's image models
            return model
    return None


def _servers_in_use(company: Company, settings: Settings) -> list[Model]:
    """The default model's, if it has one of its own, and then that of the environment."""
    default = company.config.models["default"]
    has_own = default.base_url and default.api != "anthropic"
    return [default] * bool(has_own) + [Model()] * any(map(settings.get, OPENAI.variables))
