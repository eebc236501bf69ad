"""`kingclaw schemas`."""

from typing import Annotated

import typer

from kingclaw.channels.terminal import print_json
from kingclaw.company.streams import ChairmanRequest
from kingclaw.company.teams import discover
from kingclaw.errors import NotFound, unknown


def schemas(subject: Annotated[str | None, typer.Argument(help="Only this subject's.")] = None) -> None:
    """Print the JSON Schemas of the NATS subjects."""
    from proto import contract

    of_teams = discover().every(ChairmanRequest)  # which also makes their events known
    found = contract.schemas({kind.subject: (kind.request, kind.reply) for kind in of_teams})
    if subject is None:
        print_json(found)
        return
    tokens = subject.split(".")
    if tokens[:2] == ["kingclaw", "agent"] and len(tokens) == 4:
        tokens[2] = contract.ROLE
    if (name := ".".join(tokens)) not in found:
        raise NotFound(unknown("subject", subject, found))
    print_json(found[name])
