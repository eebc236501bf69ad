from tests.actions.conftest import hook, wired  # noqa: F401
from tests.platform.log.conftest import ceo, open_log, owner  # noqa: F401
