"""Corporate actions, as a source lists them."""

from datetime import date
from typing import Literal

import msgspec

ActionKind = Literal["dividend", "split", "capital_reduction"]


class Action(msgspec.Struct, frozen=True):
    """`day` is the first that trades on the new basis.

    `factor` is that day's reference price over the close before it: 0.25 for a split into four, 0.98 for a
    dividend of 2%, 2.5 for a reduction of capital by 60%. A stock dividend is a `dividend`.
    """

    day: date
    kind: ActionKind
    factor: float
    source: str
