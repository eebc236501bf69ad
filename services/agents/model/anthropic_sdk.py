"""Anthropic's SDK, for Messages. It is imported for the first call that needs it."""

import anthropic

from services.agents.model.address import TIMEOUT, read_address

STATUS_ERROR, CONNECTION_ERROR = anthropic.APIStatusError, anthropic.APIConnectionError


def connect(base_url: str, api_key: str) -> anthropic.AsyncAnthropic:
    # This SDK's addresses leave out the version, which those of every other server end in.
    address = read_address(base_url.rstrip("/").removesuffix("/v1"))
    return anthropic.AsyncAnthropic(
        base_url=address.url,
        api_key=api_key or "none",  # with none at all, it would look for a login elsewhere on the machine
        max_retries=0,
        timeout=TIMEOUT,
        http_client=anthropic.DefaultAioHttpClient(trust_env=address.may_use_proxy, auth=address.login),
    )
