"""KingClawArmy. `kingclaw.Client` and `kingclaw.errors` are the public Python interface."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingclaw.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    # Lazy, so that importing one small module does not load the Postgres and NATS drivers.
    if name == "Client":
        from kingclaw.client import Client

        return Client
    raise AttributeError(f"module 'kingclaw' has no attribute {name!r}")
