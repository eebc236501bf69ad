-- A projection of the job streams.
CREATE TABLE jobs (
    id    text PRIMARY KEY,
    gone  boolean NOT NULL,
    state json NOT NULL
);

GRANT SELECT ON jobs TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_scheduler, kingclaw_reader;
GRANT INSERT, UPDATE, DELETE ON jobs TO kingclaw_scheduler;
