"""`kingclaw migrate`."""

from typing import get_args

from kingclaw.channels.terminal import print_json
from kingclaw.cli.runtime import Json
from kingclaw.errors import BadInput, unknown
from kingclaw.local.servers import bare_database
from kingclaw.platform.log import migrate as migrations
from kingclaw.platform.log.database import User
from kingclaw.platform.settings import Settings

_PASSWORD = "DATABASE_PASSWORD_"


async def migrate(json: Json = False) -> None:
    """Bring the database up to this release, as its owner. Each DATABASE_PASSWORD_<USER> sets up a login."""
    settings, users = Settings(), get_args(User)
    passwords = {
        name.removeprefix(_PASSWORD).lower(): password
        for name in sorted(settings.environ)
        if settings.database_url and name.startswith(_PASSWORD) and (password := settings.get(name))
    }
    passwords.pop("owner", None)  # it is in the URL, and not ours to change
    for user in passwords.keys() - {*users}:
        raise BadInput(unknown("database user", user, users))
    with bare_database(settings, "owner") as url:
        await migrations.migrate(url)
        await migrations.set_logins(url, passwords)
    schema, logins = migrations.MIGRATIONS[-1].stem, [f"kingclaw_{user}" for user in passwords]
    if json:
        print_json({"migration": schema, "logins": logins})
    else:
        print(f"The database is at {schema}. Logins set: {', '.join(logins) or 'none'}.")
