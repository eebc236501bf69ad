import pytest

from kingclaw.company.loader import load_company
from kingclaw.platform.settings import Settings
from services.agents import tools


@pytest.fixture
def load(tmp_path):
    """Loads the company of a home that holds these files."""

    def load(files=None, **environ):
        for name, content in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_company(Settings({"KINGCLAW_HOME": str(tmp_path), **environ}), tools)

    return load
