-- Database users. They belong to the whole server, so another database may be creating them too.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'kingclaw_ceo', 'kingclaw_agents', 'kingclaw_bridge', 'kingclaw_memory', 'kingclaw_scheduler',
        'kingclaw_reader', 'kingclaw_backup'
    ] LOOP
        BEGIN
            IF to_regrole(name) IS NULL THEN
                EXECUTE format('CREATE ROLE %I', name);
            END IF;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
        END;
        -- Lets one URL serve every service: each drops to its own user when it connects.
        IF NOT pg_has_role(name, 'USAGE') THEN
            EXECUTE format('GRANT %I TO CURRENT_USER', name);
        END IF;
    END LOOP;
    -- Lets a command such as `status` run with a service's login.
    FOREACH name IN ARRAY ARRAY['kingclaw_ceo', 'kingclaw_bridge', 'kingclaw_memory', 'kingclaw_scheduler'] LOOP
        BEGIN
            IF NOT pg_has_role(name, 'kingclaw_reader', 'MEMBER') THEN
                EXECUTE format('GRANT kingclaw_reader TO %I', name);
            END IF;
        EXCEPTION WHEN unique_violation THEN
        END;
    END LOOP;
END $$;

GRANT SELECT ON migrations TO kingclaw_backup;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO kingclaw_backup;

-- Truth -----------------------------------------------------------------------------------------

CREATE TABLE events (
    position       bigint PRIMARY KEY,
    id             uuid NOT NULL UNIQUE,
    stream         text NOT NULL,
    version        integer NOT NULL,
    type           text NOT NULL,
    schema_version smallint NOT NULL,
    flow           text,
    cause          uuid,
    actor          text NOT NULL,
    rehearsal      boolean NOT NULL,
    at             timestamptz NOT NULL,
    data           json NOT NULL,  -- not jsonb, which rewrites keys and numbers that we hash and replay
    UNIQUE (stream, version)
);
CREATE INDEX events_by_flow ON events (flow, position);
CREATE INDEX events_of_trials ON events ((data ->> 'symbol')) WHERE type = 'task.strategy_tried';
CREATE INDEX events_of_actions ON events (position)
    WHERE type IN ('action.due', 'action.attempted', 'action.ended', 'action.dismissed');
CREATE INDEX events_that_call_him ON events (position) WHERE type IN ('approval.requested', 'flow.escalated');
CREATE INDEX events_by_time ON events USING brin (at) WITH (autosummarize = on);

CREATE TABLE blobs (
    hash    text PRIMARY KEY,
    content bytea NOT NULL
);

-- The default method spends longer on a 2 KB answer than all the rest of its append. MAIN keeps it in its row.
CREATE PROCEDURE compress_quickly(name regclass, field text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ALTER %I SET STORAGE MAIN', name, field);
    BEGIN
        EXECUTE format('ALTER TABLE %s ALTER %I SET COMPRESSION lz4', name, field);
    EXCEPTION WHEN feature_not_supported THEN
    END;
END $$;
CALL compress_quickly('events', 'data');
CALL compress_quickly('blobs', 'content');

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON blobs EXECUTE FUNCTION refuse_change();

-- Who may write each kind of stream, and which families of event it holds.
CREATE TABLE writers (
    kind     text PRIMARY KEY,
    writer   text NOT NULL,
    families text[] NOT NULL
);
INSERT INTO writers VALUES
    ('flow', 'kingclaw_ceo', '{flow,step,discussion,approval,action}'),
    ('company', 'kingclaw_ceo', '{company,profile}'),
    ('memory', 'kingclaw_memory', '{memory}'),
    ('job', 'kingclaw_scheduler', '{job}'),
    ('task', 'kingclaw_agents', '{task}');

-- Working state ---------------------------------------------------------------------------------

-- One row for each task that may still act. `append` keeps it in step with the events, in their commit.
CREATE TABLE leases (
    task     text PRIMARY KEY,
    flow     text NOT NULL,
    role     text NOT NULL,
    asked_by text,
    conversation text,
    position bigint NOT NULL,
    paused   boolean NOT NULL DEFAULT false,  -- on the row, so that a claim which races a pause sees it
    waiting  boolean NOT NULL DEFAULT false,
    fence    integer NOT NULL DEFAULT 0,
    until    timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX leases_by_flow ON leases (flow);

CREATE TABLE consumers (
    name     text PRIMARY KEY,
    position bigint NOT NULL
);

CREATE TABLE parked (
    consumer text NOT NULL,
    stream   text NOT NULL,
    position bigint NOT NULL,
    error    text NOT NULL,
    at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (consumer, stream)
);

-- Projections -----------------------------------------------------------------------------------

CREATE TABLE flow_views (
    id         text PRIMARY KEY,
    status     text NOT NULL,
    created_at timestamptz NOT NULL,
    conversation text,
    order_name text NOT NULL,
    symbol     text,
    view       json NOT NULL
);
CALL compress_quickly('flow_views', 'view');
CREATE INDEX flow_views_by_conversation ON flow_views (conversation, created_at) WHERE conversation IS NOT NULL;
CREATE INDEX flow_views_by_order ON flow_views (order_name, symbol, created_at);
CREATE INDEX flow_views_by_age ON flow_views (created_at);
CREATE INDEX flow_views_by_status ON flow_views (status, created_at);

-- Writing ---------------------------------------------------------------------------------------

CREATE FUNCTION store_blob(content bytea) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    digest text := encode(sha256(content), 'hex');
BEGIN
    INSERT INTO blobs VALUES (digest, content) ON CONFLICT DO NOTHING;
    RETURN digest;
END $$;

CREATE FUNCTION company_is_paused() RETURNS boolean LANGUAGE sql AS $$
    SELECT coalesce(
        (SELECT type = 'company.paused' FROM events WHERE stream = 'company-pause' ORDER BY version DESC LIMIT 1),
        false)
$$;

-- Applies one event to `leases`, and returns the roles that now have work.
CREATE FUNCTION track_work(event events) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    this_task text := substr(event.stream, length('task-') + 1);
    given json;
    asker text;
    talk text;
    woken text[];
BEGIN
    IF event.type IN ('step.started', 'task.asked') THEN
        given := event.data -> 'assignment';
        talk := given ->> 'conversation';
        woken := ARRAY[given ->> 'role'];
        IF event.type = 'task.asked' THEN
            asker := this_task;
            UPDATE leases SET waiting = true, until = '-infinity', fence = fence + 1 WHERE task = asker;
            IF event.data -> 'action' IS NOT NULL THEN
                asker := NULL;  -- `action.answered` wakes it, not the end of the review
            END IF;
        END IF;
        INSERT INTO leases (task, flow, role, asked_by, conversation, position, paused)
        VALUES (given ->> 'task', event.flow, woken[1], asker, talk, event.position,
                talk IS NULL AND company_is_paused());
    ELSIF event.type IN ('task.completed', 'task.failed') THEN
        DELETE FROM leases WHERE task = this_task RETURNING asked_by, conversation INTO asker, talk;
        IF asker IS NOT NULL THEN
            UPDATE leases SET waiting = false WHERE task = asker RETURNING ARRAY[role] INTO woken;
        END IF;
        IF talk IS NOT NULL THEN
            woken := woken || ARRAY(SELECT role FROM leases WHERE conversation = talk);
        END IF;
    ELSIF event.type = 'action.answered' THEN
        UPDATE leases SET waiting = false WHERE task = event.data ->> 'task' RETURNING ARRAY[role] INTO woken;
    ELSIF event.type = 'step.withdrawn' THEN
        DELETE FROM leases WHERE flow = event.flow AND starts_with(task || '-', (event.data ->> 'task') || '-');
    ELSIF event.type = 'company.paused' THEN
        UPDATE leases SET paused = true, until = '-infinity', fence = fence + 1 WHERE conversation IS NULL;
    ELSIF event.type = 'company.resumed' THEN
        UPDATE leases SET paused = false WHERE paused;
        woken := ARRAY(SELECT DISTINCT role FROM leases);
    END IF;
    RETURN woken;
END $$;

-- Readers take a task's id from the event's data. Were it not the stream's own, the holder of one lease
-- could hand in a result for another task, such as a pass from its own reviewer.
CREATE FUNCTION speaks_for_itself(task text, type text, data text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(CASE
        WHEN type IN ('task.started', 'task.completed', 'task.failed') THEN data::json ->> 'task' = task
        WHEN type = 'task.asked' THEN
            data::json #>> '{assignment,asked_by}' = task
            AND substring(data::json #>> '{assignment,task}' FROM '^(.*)-[0-9]+$') = task
        ELSE true
    END, false)
$$;

-- `data` is JSON inside a string, so that it is parsed once and kept as it was written.
CREATE TYPE new_event AS (id uuid, type text, schema_version smallint, cause uuid, data text);

-- The one way to write events. Each item of `appends` is all or nothing and has an outcome of its own:
-- ok, forbidden (not this user's to write), lost (the task is withdrawn or taken over) or conflict.
-- An item with a `claim` is the intent of one model call, and may also be crowded or held: see `reserve`.
CREATE FUNCTION append(appends jsonb) RETURNS TABLE (outcome text, woken text[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- current_user is the owner in here; the caller is the login, or the role that it has set.
    caller text := coalesce(nullif(current_setting('role'), 'none'), session_user);
    allowed text[] := ARRAY(
        SELECT kind || '-' || unnest(families) FROM writers WHERE pg_has_role(caller, writer, 'MEMBER'));
    head bigint;
    item record;
    given new_event;
    this_task text;
    latest integer;
    leased boolean;
    began_as_rehearsal boolean;
    repeated text;
    added events;
    reserved record;
    hold json;
BEGIN
    -- Positions are handed out under this lock, which the commit releases. So they become visible in
    -- order, and a reader that has seen position N can never later find an event below it.
    PERFORM pg_advisory_xact_lock(hashtext('kingclaw.append'));
    SELECT coalesce(max(position), 0) INTO head FROM events;

    FOR item IN SELECT * FROM jsonb_to_recordset(appends) AS (
        stream text, expected integer, flow text, actor text, rehearsal boolean, fence integer,
        events new_event[], texts text[], claim jsonb
    ) LOOP
        woken := '{}';
        outcome := CASE WHEN cardinality(item.events) > 0 THEN 'ok' ELSE 'forbidden' END;
        this_task := CASE WHEN split_part(item.stream, '-', 1) = 'task' THEN substr(item.stream, 6) END;
        FOREACH given IN ARRAY item.events LOOP
            IF (split_part(item.stream, '-', 1) || '-' || split_part(given.type, '.', 1) = ANY(allowed)) IS NOT TRUE
            OR starts_with(item.stream, 'flow-') AND item.stream IS DISTINCT FROM 'flow-' || item.flow
            OR this_task IS NOT NULL AND NOT speaks_for_itself(this_task, given.type, given.data) THEN
                outcome := 'forbidden';
            END IF;
        END LOOP;
        IF outcome = 'ok' THEN
            SELECT coalesce((SELECT version FROM events WHERE stream = item.stream ORDER BY version DESC LIMIT 1), 0),
                   (SELECT rehearsal FROM events WHERE stream = 'flow-' || item.flow AND version = 1)
            INTO latest, began_as_rehearsal;
            IF this_task IS NOT NULL THEN
                -- A lease that has run out is good until it is taken over.
                SELECT flow = item.flow AND fence = item.fence AND isfinite(until) INTO leased
                FROM leases WHERE task = this_task FOR UPDATE;
                outcome := CASE WHEN leased THEN 'ok' ELSE 'lost' END;
            END IF;
            IF item.expected IS DISTINCT FROM latest THEN
                SELECT type INTO repeated FROM events WHERE id = (item.events[1]).id AND stream = item.stream;
                IF FOUND THEN  -- the retry of a commit whose reply was lost
                    outcome := CASE repeated WHEN 'task.held' THEN 'held' ELSE 'ok' END;
                    RETURN NEXT;
                    CONTINUE;
                END IF;
                outcome := CASE outcome WHEN 'lost' THEN 'lost' ELSE 'conflict' END;
            END IF;
        END IF;
        hold := NULL;
        IF outcome = 'ok' AND item.claim IS NOT NULL THEN
            reserved := reserve(this_task, item.claim);
            outcome := reserved.outcome;
            hold := reserved.hold;
        END IF;
        IF outcome IN ('ok', 'held') THEN
            IF cardinality(item.texts) > 0 THEN
                INSERT INTO blobs
                SELECT encode(sha256(content), 'hex'), content
                FROM unnest(item.texts) AS body, convert_to(body, 'UTF8') AS content
                ON CONFLICT DO NOTHING;
            END IF;
            FOR added IN
                INSERT INTO events
                SELECT head + e.n, e.id, item.stream, item.expected + e.n,
                       CASE WHEN hold IS NULL THEN e.type ELSE 'task.held' END, e.schema_version,
                       item.flow, e.cause, item.actor,
                       -- A flow keeps the rehearsal flag that it started with, whatever a later writer says.
                       coalesce(began_as_rehearsal, item.rehearsal),
                       clock_timestamp(), coalesce(hold, e.data::json)
                FROM unnest(item.events) WITH ORDINALITY AS e (id, type, schema_version, cause, data, n)
                RETURNING *
            LOOP
                head := added.position;
                woken := woken || track_spend(added);
                woken := woken || track_work(added);
            END LOOP;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

REVOKE ALL ON ROUTINE compress_quickly, append, store_blob, track_work, speaks_for_itself FROM PUBLIC;
GRANT EXECUTE ON FUNCTION append TO kingclaw_ceo, kingclaw_agents, kingclaw_memory, kingclaw_scheduler;
GRANT EXECUTE ON FUNCTION store_blob
    TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_memory, kingclaw_scheduler, kingclaw_reader;
GRANT SELECT ON migrations, events, blobs, leases, consumers, parked, flow_views
    TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_memory, kingclaw_scheduler, kingclaw_reader;
GRANT UPDATE (fence, until) ON leases TO kingclaw_agents;
GRANT INSERT, UPDATE, DELETE ON consumers, parked TO kingclaw_ceo, kingclaw_memory, kingclaw_scheduler;
GRANT INSERT, UPDATE, DELETE ON flow_views TO kingclaw_ceo;
