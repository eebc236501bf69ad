-- Waiting out a model or memory that is away. A task is held as it is for a budget, with no worker and no lease.

-- Working state: a row for each thing that fails just now, which all replicas obey.
CREATE TABLE outages (
    subject     text PRIMARY KEY,
    problem     json NOT NULL,  -- what he is told, if it lasts
    brief       boolean NOT NULL,  -- a short wait that the provider asked for, which is not worth a fallback
    failures    integer NOT NULL DEFAULT 1,  -- the first, and each probe since
    key_mark    text NOT NULL,  -- enough of a hash to tell that the key has been replaced
    since       timestamptz NOT NULL DEFAULT now(),
    kind_since  timestamptz NOT NULL DEFAULT now(),  -- when it last changed its cause
    failed_at   timestamptz NOT NULL DEFAULT now(),
    asked_until timestamptz NOT NULL,
    next_probe  timestamptz NOT NULL,
    prober      text,  -- the task that was last let through
    probe_began timestamptz  -- null once that has failed
);

-- What the task could go on with, best first. `held` is null meanwhile.
ALTER TABLE leases ADD waits_for text[];

-- Those of them that it would take just now: none beyond an outage that is brief.
CREATE FUNCTION awaited(subjects text[]) RETURNS text[] LANGUAGE sql STABLE STRICT AS $$
    SELECT subjects[:coalesce(min(array_position(subjects, subject)), cardinality(subjects))]
    FROM outages WHERE brief
$$;

-- A probe counts only while its task can act, so one that is cancelled, paused or lost holds nobody up.
CREATE FUNCTION probe_is_due(outage outages) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT (now() >= outage.next_probe OR now() < outage.failed_at - interval '10 s')  -- the clock went back
        AND NOT EXISTS (
            SELECT FROM leases WHERE task = outage.prober AND outage.probe_began IS NOT NULL
            AND (until > now() OR held_until < now() AND abs(extract(epoch FROM now() - outage.probe_began)) < 10))
$$;

ALTER FUNCTION track_spend RENAME TO track_accounts;

-- `append` calls this for each event, so a task gives up its lease in the commit that says why.
CREATE FUNCTION track_spend(event events) RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    IF event.type = 'task.waiting' THEN
        UPDATE leases SET held = NULL, held_until = 'infinity', until = '-infinity', fence = fence + 1,
            waits_for = ARRAY(SELECT json_array_elements_text(event.data -> 'subjects'))
        WHERE task = substr(event.stream, length('task-') + 1);
    END IF;
    RETURN track_accounts(event);
END $$;

REVOKE ALL ON FUNCTION track_spend FROM PUBLIC;
GRANT SELECT ON outages
    TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_memory, kingclaw_scheduler, kingclaw_reader;
GRANT INSERT, UPDATE, DELETE ON outages TO kingclaw_agents;
GRANT UPDATE (asked_until, next_probe) ON outages TO kingclaw_ceo;
GRANT UPDATE (waits_for) ON leases TO kingclaw_agents;
