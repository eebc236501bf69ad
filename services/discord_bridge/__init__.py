"""Discord in and out.

Out: the `announcer` gives each event to the `board` and the `news`, which write `cards` into the `outbox`.
The `sender` delivers them, and `trouble` tells of what it cannot deliver.
In: the `inbox` gives his messages to the `listener`, and that and `interactions` call `kingclaw.chat`.
"""
