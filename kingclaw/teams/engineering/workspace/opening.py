"""Which repository a flow works on: one that he named, or a zip that he sent. No I/O."""

from kingclaw.sdk import BadInput, Company
from kingclaw.teams.engineering.settings import EngineeringSettings
from proto.flow_events import FlowStarted
from proto.plan import ATTACHED, FileRef

PARAMETER = "repository"
FOR_ZIPS = "zip"  # the entry whose commands a zip gets, unless the flow names another


def choose(flow: FlowStarted, company: Company) -> tuple[str, FileRef | None]:
    """The name of its entry in company.toml, and the zip if it is one."""
    known, words = company.settings_of(EngineeringSettings).repositories, company.words
    named = flow.params.get(PARAMETER, "").strip()
    zips = [
        f for key, f in flow.files.items() if key.startswith(ATTACHED) and f.name.lower().endswith(".zip")
    ]
    if sent := next((file for file in zips if named in (file.name, file.name[:-4])), None):
        zips, named = [sent], named if named in known else ""
    name = named if named in known else next((each for each in known if each.lower() == named.lower()), "")
    sourced = [each for each, repository in known.items() if repository.source]
    if named and not name:
        names = ", ".join(known) or words("repository.no_names")
        raise BadInput(words("repository.unknown", name=named[:80], names=names))
    if name in sourced and not sent:
        return name, None
    if len(zips) > 1:
        raise BadInput(words("repository.which", names=", ".join(file.name for file in zips)))
    if zips:
        return name or FOR_ZIPS, zips[0]
    if name or not sourced:
        raise BadInput(words("repository.none"))
    if len(sourced) > 1:
        raise BadInput(words("repository.which", names=", ".join(sourced)))
    return sourced[0], None
