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
        UPDATE leases SET waiting = false WHERE task = asker RETURNING ARRAY[role] INTO woken;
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
CREATE FUNCTION speaks_for_itself(task text, type text, data json) RETURNS boolean LANGUAGE sql AS $$
    SELECT coalesce(CASE
        WHEN type IN ('task.started', 'task.completed', 'task.failed') THEN data ->> 'task' = task
        WHEN type = 'task.asked' THEN
            data #>> '{assignment,asked_by}' = task
            AND substring(data #>> '{assignment,task}' FROM '^(.*)-[0-9]+$') = task
        ELSE true
    END, false)
$$;

-- The one way to write events. Each item of `appends` is all or nothing and has an outcome of its own:
-- ok, forbidden (not this user's to write), lost (the task is withdrawn or taken over) or conflict.
-- An item with a `claim` is the intent of one model call, and may also be crowded or held: see `reserve`.
CREATE FUNCTION append(appends json) RETURNS TABLE (outcome text, woken text[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    -- current_user is the owner in here; the caller is the login, or the role that it has set.
    caller text := coalesce(nullif(current_setting('role'), 'none'), session_user);
    head bigint;
    item record;
    this_task text;
    added events;
    hold json;
BEGIN
    -- Positions are handed out under this lock, which the commit releases. So they become visible in
    -- order, and a reader that has seen position N can never later find an event below it.
    PERFORM pg_advisory_xact_lock(hashtext('kingclaw.append'));
    SELECT coalesce(max(position), 0) INTO head FROM events;

    FOR item IN SELECT * FROM json_to_recordset(appends) AS (
        stream text, expected integer, flow text, actor text, rehearsal boolean, fence integer,
        first_id uuid, events json, texts text[], claim json
    ) LOOP
        woken := '{}';
        outcome := 'ok';
        hold := NULL;
        this_task := substring(item.stream FROM '^task-(.*)');
        IF NOT EXISTS (
            SELECT FROM writers
            WHERE kind = split_part(item.stream, '-', 1) AND pg_has_role(caller, writer, 'MEMBER')
              AND families @> ARRAY(
                  SELECT split_part(e.type, '.', 1) FROM json_to_recordset(item.events) AS e (type text))
        ) OR starts_with(item.stream, 'flow-') AND item.stream IS DISTINCT FROM 'flow-' || item.flow
        OR this_task IS NOT NULL AND EXISTS (
            SELECT FROM json_to_recordset(item.events) AS e (type text, data json)
            WHERE NOT speaks_for_itself(this_task, e.type, e.data)
        ) THEN
            outcome := 'forbidden';
        ELSIF EXISTS (SELECT FROM events WHERE id = item.first_id AND stream = item.stream) THEN
            -- The retry of a commit whose reply was lost.
            SELECT CASE type WHEN 'task.held' THEN 'held' ELSE 'ok' END INTO outcome FROM events WHERE id = item.first_id;
        ELSIF split_part(item.stream, '-', 1) = 'task' AND NOT EXISTS (
            SELECT FROM leases
            WHERE task = this_task AND flow = item.flow AND fence = item.fence
              AND isfinite(until)  -- claimed; one that has run out is good until it is taken over
            FOR UPDATE
        ) THEN
            outcome := 'lost';
        ELSIF item.expected IS DISTINCT FROM (
            SELECT coalesce(max(version), 0) FROM events WHERE stream = item.stream
        ) THEN
            outcome := 'conflict';
        ELSE
            IF item.claim IS NOT NULL THEN
                SELECT * INTO outcome, hold FROM reserve(this_task, item.claim);
                IF outcome = 'crowded' THEN
                    RETURN NEXT;
                    CONTINUE;
                END IF;
            END IF;
            PERFORM store_blob(convert_to(body, 'UTF8')) FROM unnest(item.texts) AS body;
            FOR added IN
                INSERT INTO events
                SELECT head + e.n, e.id, item.stream, item.expected + e.n,
                       CASE WHEN hold IS NULL THEN e.type ELSE 'task.held' END, e.schema_version,
                       item.flow, e.cause, item.actor,
                       -- A flow keeps the rehearsal flag that it started with, whatever a later writer says.
                       coalesce((SELECT rehearsal FROM events WHERE stream = 'flow-' || item.flow AND version = 1),
                                item.rehearsal),
                       clock_timestamp(), coalesce(hold, e.data)
                FROM ROWS FROM (
                    json_to_recordset(item.events)
                    AS (id uuid, type text, schema_version smallint, cause uuid, data json)
                ) WITH ORDINALITY AS e (id, type, schema_version, cause, data, n)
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

REVOKE ALL ON FUNCTION append, store_blob, track_work, speaks_for_itself FROM PUBLIC;
GRANT EXECUTE ON FUNCTION append TO kingclaw_ceo, kingclaw_agents, kingclaw_memory, kingclaw_scheduler;
GRANT EXECUTE ON FUNCTION store_blob
    TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_memory, kingclaw_scheduler, kingclaw_reader;
GRANT SELECT ON migrations, events, blobs, leases, consumers, parked, flow_views
    TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_memory, kingclaw_scheduler, kingclaw_reader;
GRANT UPDATE (fence, until) ON leases TO kingclaw_agents;
GRANT INSERT, UPDATE, DELETE ON consumers, parked TO kingclaw_ceo, kingclaw_memory, kingclaw_scheduler;
GRANT INSERT, UPDATE, DELETE ON flow_views TO kingclaw_ceo;
