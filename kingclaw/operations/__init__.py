"""The part of `Client` that needs no company files: starting, following and deciding work.

It lies below `channels`, which acts through it. The rest of `Client` lies above, and uses both.
"""

from kingclaw.operations.deciding import Deciding
from kingclaw.operations.starting import Starting


class Operations(Starting, Deciding):
    pass
