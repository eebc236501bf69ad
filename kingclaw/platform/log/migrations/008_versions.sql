-- The version of the code that wrote a projection's rows, and whether it has yet to reach the log's end
-- since they were emptied. Other consumers keep the defaults.
ALTER TABLE consumers ADD version integer NOT NULL DEFAULT 1, ADD rebuilding boolean NOT NULL DEFAULT false;

-- A process from before versions may still run during an upgrade, and would go on writing its own kind of
-- rows. It moves the position in the same transaction, and never sets `kingclaw.knows_versions`.
CREATE FUNCTION refuse_older_projector() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'a newer release has taken over the projection %; upgrade this process', OLD.name;
END $$;
CREATE TRIGGER older_projector BEFORE UPDATE ON consumers FOR EACH ROW
    WHEN (OLD.version > 1 AND current_user IN ('kingclaw_ceo', 'kingclaw_memory', 'kingclaw_scheduler')
          AND current_setting('kingclaw.knows_versions', true) IS DISTINCT FROM 'on')
    EXECUTE FUNCTION refuse_older_projector();

-- A flow with an event that could not be read. Lists read it afresh, since a later release may understand it.
ALTER TABLE flow_views ADD damaged boolean NOT NULL DEFAULT false;
CREATE INDEX flow_views_damaged ON flow_views (id) WHERE damaged;

-- The flows that the CEO service cannot read just now. Their tasks wait until it can, or they are cancelled.
CREATE VIEW damaged_flows AS
    SELECT flow FROM parked JOIN events USING (position)
    WHERE consumer = 'ceo' AND starts_with(error, 'Unreadable(') AND flow IS NOT NULL;
GRANT SELECT ON damaged_flows TO kingclaw_agents, kingclaw_reader;
