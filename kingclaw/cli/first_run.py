"""A bare `./run`: the command that it is given, as a free rehearsal unless a model is named."""

import os
import sys
from contextlib import suppress

from kingclaw.cli.command_scope import read_company
from kingclaw.cli.main import main
from kingclaw.company.models import is_rehearsal
from kingclaw.errors import KingClawError
from kingclaw.platform.settings import Settings, with_saved

# Other programs use these too, so by themselves they do not say that he means to pay for this run.
_SHARED = ("OPENAI_", "ANTHROPIC_")


def _prepare() -> list[str]:
    """Sets aside a key that has no model to go with. Returns what to tell him at the end."""
    shared = [name for name in os.environ if name.startswith(_SHARED)]
    settings = Settings(with_saved({name: value for name, value in os.environ.items() if name not in shared}))
    company = read_company(settings)
    see_it = company.words("console_chat.after_first_run", command=settings.command)
    if not is_rehearsal(company, settings):
        return ["", see_it]
    keys = [name for name in shared if name.endswith("_API_KEY") and os.environ[name].strip()]
    for name in shared:
        del os.environ[name]
    unused = [company.words("setup.key_unused", name=name) for name in keys]
    return ["", *unused, company.words("setup.after_rehearsal", command=settings.command), see_it]


def first_run() -> None:
    advice = []
    with suppress(KingClawError):  # the command meets the same error, and reports it
        advice = _prepare()
    try:
        main()
    except SystemExit as ended:
        if not ended.code:
            sys.stdout.writelines(f"{line}\n" for line in advice)
        raise


if __name__ == "__main__":
    first_run()
