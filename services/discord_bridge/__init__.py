"""Discord in and out.

Out: the `announcer` takes each event's notices from `kingclaw.channels.notices`, has `cards` and `requests`
lay them out, and puts them in the `outbox`. The `sender` delivers them, and `problems` tells of failures.
In: the `inbox` gives his messages to the `listener`. That and `interactions` call `kingclaw.channels.chat`.
"""
