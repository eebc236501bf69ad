-- A team's code in the CEO service asks outside sources too, and every service may read what it has kept.
GRANT SELECT, INSERT, UPDATE, DELETE ON outside_cache, outside_turns TO kingclaw_ceo;
GRANT SELECT, INSERT, UPDATE ON outside_archive TO kingclaw_ceo;
GRANT SELECT ON outside_archive TO kingclaw_bridge, kingclaw_scheduler, kingclaw_reader;

-- Like a team's stream, a series named `team-...` is relied on by checks, so no role's login may write it.
CREATE FUNCTION guard_team_series() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (NEW.series LIKE 'team-%' OR OLD.series LIKE 'team-%') AND NOT pg_has_role('kingclaw_ceo', 'MEMBER') THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the CEO service writes a team''s series';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER team_series BEFORE INSERT OR UPDATE ON outside_archive
FOR EACH ROW EXECUTE FUNCTION guard_team_series();
