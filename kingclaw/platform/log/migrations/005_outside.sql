-- Working state for outside data sources, shared by all replicas. Emptying it only causes fresh requests.

CREATE TABLE outside_cache (
    key        text PRIMARY KEY,
    content    bytea NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE outside_turns (
    source  text PRIMARY KEY,
    next_at timestamptz NOT NULL
);

GRANT SELECT, INSERT, UPDATE, DELETE ON outside_cache, outside_turns TO kingclaw_agents;
