import pytest

from tests.local.sandbox.box import Box


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path)
