"""How long to wait before trying again."""

import random
from typing import NamedTuple


class Backoff(NamedTuple):
    """Waits that double from `first` up to `most` seconds, each longer by up to the fraction `jitter`."""

    first: float
    most: float
    jitter: float = 0.0

    def after(self, failures: int) -> float:
        """The wait after this many failures in a row, counted from 1. After none there is no wait."""
        if failures < 1:
            return 0.0
        # Room is left under `most` for the jitter, or all who have waited long would try again together.
        doubled = min(self.first * 2.0 ** min(failures - 1, 60), self.most / (1 + self.jitter))
        return min(doubled * random.uniform(1, 1 + self.jitter), self.most)
