from tempfile import TemporaryDirectory

from kingclaw.cli.command_scope import read_company
from kingclaw.platform.settings import Settings


def default_company(**environ):
    with TemporaryDirectory() as home:
        return read_company(Settings({"KINGCLAW_HOME": home, **environ}))
