"""Who may do what on NATS, for embedded and deployed servers alike. Postgres's side is in the migrations.

`python -m kingclaw.platform.access` prints `deploy/nats/users.conf`.
"""

import json
from collections.abc import Sequence

from proto import subjects

Permissions = dict[str, dict[str, list[str]]]

_CEO, _CRON, _MEMORY = "kingclaw.ceo.*", "kingclaw.cron.*", "kingclaw.memory.*"
_CHAIRMAN, _AGENTS, _WAKE = "kingclaw.chairman.*", "kingclaw.agent.*.*", subjects.wake(">")
_REPLIES, _DISCOVERY = "_INBOX.>", "$SRV.>"
_TRUSTED = ("ceo", "memory", "scheduler", "bridge", "web", "chairman")


def inbox(user: str | None) -> str:
    """Where a user's replies go. No other service may listen there."""
    return f"_INBOX.{user}" if user in PERMISSIONS else "_INBOX"


def _discovery(*services: str) -> list[str]:
    # Spelt out, since the server applies a denial to a wildcard subscription only if it lies wholly inside.
    verbs = ("PING", "INFO", "STATS")
    return [f"$SRV.{verb}.{name}{one}" for name in services for verb in verbs for one in ("", ".*")]


def _service(user: str, name: str, serves: Sequence[str], asks: Sequence[str]) -> Permissions:
    # Not `allow_responses`: it permits any reply subject that the caller names, a chairman's included.
    return {
        "publish": {"allow": [*asks, _WAKE, _REPLIES]},
        "subscribe": {"allow": [*serves, "$SRV.*", *_discovery(name), _WAKE, f"_INBOX.{user}.>"]},
    }


def _roles(user: str, trusts: Sequence[str]) -> Permissions:
    return {
        "publish": {
            "allow": [_CEO, _CRON, _MEMORY, _WAKE, _REPLIES],
            # The last are the shared inboxes, where only trusted services answer. See `Bus._ask`.
            "deny": [subjects.CEO_CHAT, subjects.CEO_SUPERSEDE, *(f"_INBOX.{each}.*.*" for each in trusts)],
        },
        "subscribe": {
            "allow": [_AGENTS, _DISCOVERY, _WAKE, f"_INBOX.{user}.>"],
            "deny": _discovery(subjects.CEO_SERVICE, subjects.MEMORY_SERVICE, subjects.SCHEDULER_SERVICE),
        },
    }


def _channel(user: str) -> Permissions:
    """It carries the chairman's words in, and learns when the log has news."""
    return {
        "publish": {"allow": [_CHAIRMAN, _CEO, _CRON, _MEMORY, _DISCOVERY]},
        "subscribe": {"allow": [_WAKE, f"_INBOX.{user}.>"]},
    }


# Whoever may publish to the chairman's subjects answers no request, so cannot be made to pass one on.
PERMISSIONS: dict[str, Permissions] = {
    "ceo": _service(
        "ceo",
        subjects.CEO_SERVICE,
        [_CEO, _CHAIRMAN],
        [
            _MEMORY,
            subjects.EVENTS,
            *(f"$JS.API.STREAM.{v}.{subjects.EVENTS_STREAM}" for v in ("INFO", "CREATE")),
        ],
    ),
    "memory": _service(
        "memory", subjects.MEMORY_SERVICE, [_MEMORY, subjects.REMEMBER, subjects.SAVE_RULE, subjects.FIND], []
    ),
    "scheduler": _service("scheduler", subjects.SCHEDULER_SERVICE, [_CRON], [_CEO]),
    "agents": _roles("agents", trusts=(*_TRUSTED, "reviewer")),
    "reviewer": _roles("reviewer", trusts=_TRUSTED),  # so that no other role can answer it in memory's place
    "bridge": _channel("bridge"),
    "web": _channel("web"),
    # The command line, `kingclaw.Client` and the `nats` command.
    "chairman": {
        "publish": {
            "allow": [
                *(_CHAIRMAN, _CEO, _CRON, _MEMORY, _AGENTS, _DISCOVERY),
                *("$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.*", "$JS.API.CONSUMER.>"),
                *("$JS.ACK.>", "$JS.FC.>", f"$JS.API.STREAM.PURGE.{subjects.EVENTS_STREAM}"),  # for `erase`
            ]
        },
        "subscribe": {"allow": ["kingclaw.>", _REPLIES]},
    },
}


def users_conf() -> str:
    """For a server that has each password in its environment."""
    lines = [
        "# Written by `python -m kingclaw.platform.access`. Change that, not this.",
        "authorization { users = [",
    ]
    for user, permissions in PERMISSIONS.items():
        lines += [f"  {{ user: {user}, password: $NATS_PASSWORD_{user.upper()}, permissions: {{"]
        lines += [f"    {verb}: {json.dumps(lists)}" for verb, lists in permissions.items()]
        lines += ["  } }"]
    return "\n".join([*lines, "] }", ""])


if __name__ == "__main__":
    print(users_conf(), end="")
