import pytest


@pytest.fixture(params=["responses", "chat"])
def api(request, environ):
    environ["KINGCLAW_MODEL_API"] = request.param
    return request.param
