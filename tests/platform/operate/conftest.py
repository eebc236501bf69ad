from dataclasses import replace

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from kingclaw.local.servers import Servers
from kingclaw.platform.settings import Settings


@pytest.fixture
def servers(environ, stack, database_url):
    """Every service has its own logins, as in a deployment."""

    class Separate(Servers):
        def database_url(self, user):
            return make_conninfo(stack.database_url(user), dbname=conninfo_to_dict(database_url)["dbname"])

        def nats_url(self, user):
            return Servers.nats_url(replace(self, settings=Settings({})), user)

    return Separate(Settings(environ), stack)
