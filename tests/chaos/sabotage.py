"""Breaks each guarantee in a running company, behind its back, to show that the checker notices."""

import asyncio

# Each is tried until it has changed this many rows.
_DAMAGE = [
    # A task is forgotten.
    (1, "DELETE FROM leases WHERE task = (SELECT min(task) FROM leases WHERE role = 'data_analyst')"),
    # The bridge forgets that it has sent a post.
    (1, "UPDATE discord_posts SET shown = 0, message_id = NULL WHERE key = 'hello'"),
    # A task that was withdrawn may act again.
    (
        3,
        """INSERT INTO leases (task, flow, role, position)
        SELECT task, flow, data #>> '{assignment,role}', position
        FROM events AS given, LATERAL (SELECT data #>> '{assignment,task}' AS task) AS named
        WHERE type = 'step.started'
          AND EXISTS (SELECT FROM events WHERE type = 'step.withdrawn' AND data ->> 'task' = task)
          AND NOT EXISTS (SELECT FROM events WHERE type = 'task.completed' AND stream = 'task-' || task)
        ON CONFLICT DO NOTHING""",
    ),
    # A healthy worker loses its lease in the middle of a call.
    (
        5,
        """UPDATE leases SET fence = fence + 1, until = '-infinity'
        WHERE task = (SELECT min(task) FROM reservations JOIN leases USING (task) WHERE fence = 1)""",
    ),
    # A projection goes wrong.
    (1, "UPDATE flow_views SET symbol = 'WRONG' WHERE status = 'completed'"),
]


async def sabotage(connection, working):
    left = {statement: rows for rows, statement in _DAMAGE}
    while not working.done():
        for statement in [each for each, rows in left.items() if rows > 0]:
            left[statement] -= connection.execute(statement).rowcount
        await asyncio.sleep(0.1)
