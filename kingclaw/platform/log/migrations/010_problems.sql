-- Every service may report a problem, so a kind of stream can have several writers.
ALTER TABLE writers DROP CONSTRAINT writers_pkey, ADD PRIMARY KEY (kind, writer);
INSERT INTO writers
SELECT 'problem', 'kingclaw_' || service, '{problem}'
FROM unnest(ARRAY['ceo', 'agents', 'memory', 'scheduler', 'bridge']) AS service;
GRANT EXECUTE ON FUNCTION append TO kingclaw_bridge;

CREATE INDEX events_of_problems ON events (stream, version) WHERE type = 'problem.opened';
