"""Discord in and out.

Out: `announcer` turns events into `cards`, which wait in the `outbox` until the `sender` has delivered them.
In: `listener` and `interactions` hand the chairman's messages and presses to `kingclaw.chat`.
"""
