-- What keeps a review from being forged: the reviewer's own user, and the tasks that it alone may hold.

-- Users belong to the whole server, so another database may be creating this one too.
DO $$
BEGIN
    BEGIN
        IF to_regrole('kingclaw_reviewer') IS NULL THEN
            CREATE ROLE kingclaw_reviewer;
        END IF;
    EXCEPTION WHEN duplicate_object OR unique_violation THEN
    END;
    BEGIN
        -- It needs all that a role needs, and one process may serve the other roles under its login.
        IF NOT pg_has_role('kingclaw_reviewer', 'kingclaw_agents', 'USAGE') THEN
            GRANT kingclaw_agents TO kingclaw_reviewer;
        END IF;
    EXCEPTION WHEN unique_violation THEN
    END;
    IF NOT pg_has_role('kingclaw_reviewer', 'USAGE') THEN
        GRANT kingclaw_reviewer TO CURRENT_USER;
    END IF;
END $$;

-- Whether the event at this position hands out any task of the reviewer's, or a review by any role.
CREATE FUNCTION is_for_reviewer(assigned bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = public, pg_temp AS $$
DECLARE
    given json;
    its_flow text;
BEGIN
    SELECT data -> 'assignment', flow INTO given, its_flow FROM events WHERE position = assigned;
    IF given ->> 'role' = 'reviewer' OR given ->> 'kind' = 'review' THEN
        RETURN true;
    END IF;
    -- A role that reviews may also be given a task directly. That gates nothing, but ends in a verdict.
    RETURN given ->> 'kind' = 'spawn' AND EXISTS (
        SELECT FROM events WHERE stream = 'flow-' || its_flow AND version = 1
        AND (data #> '{plan,steps}')::jsonb
            @> jsonb_build_array(jsonb_build_object('id', given ->> 'step', 'deliverable', 'review')));
END $$;

-- That answer, kept. It is null in a row from before this migration, or from a backup of that time.
ALTER TABLE leases ADD for_reviewer boolean;
CREATE FUNCTION mark_lease() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.for_reviewer := is_for_reviewer(NEW.position);
    RETURN NEW;
END $$;
CREATE TRIGGER mark BEFORE INSERT ON leases FOR EACH ROW EXECUTE FUNCTION mark_lease();

-- Each of the two users can claim, renew or change its own leases alone. The other's are passed over.
ALTER TABLE leases ENABLE ROW LEVEL SECURITY;
CREATE POLICY as_granted ON leases USING (true);
CREATE POLICY only_its_own ON leases AS RESTRICTIVE FOR UPDATE TO kingclaw_agents
    USING (coalesce(for_reviewer, is_for_reviewer(position), false) = (current_user = 'kingclaw_reviewer'));

-- Whether the holder of a lease may append these events to its task.
CREATE FUNCTION holder_may(caller text, lease leases, actor text, news new_event[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    last new_event := news[cardinality(news)];
    given json;
BEGIN
    -- Anyone can read a lease's fence, so it proves nothing about who is writing.
    IF coalesce(lease.for_reviewer, is_for_reviewer(lease.position)) OR actor = 'reviewer'
    OR (CASE WHEN last.type = 'task.completed' THEN last.data::json ->> 'type' = 'review' END) THEN
        IF NOT pg_has_role(caller, 'kingclaw_reviewer', 'MEMBER') THEN
            RETURN false;
        END IF;
    END IF;
    -- Each of these gives up the lease. Of two results, the reviewer could be shown one and the chairman the other.
    FOR n IN 1 .. cardinality(news) - 1 LOOP
        IF news[n].type IN ('task.completed', 'task.failed', 'task.asked') THEN
            RETURN false;
        END IF;
    END LOOP;
    IF last.type = 'task.asked' THEN
        given := last.data::json -> 'assignment';
        RETURN coalesce(
            given ->> 'asked_by' = lease.task
            -- Under an id that was used before, an earlier verdict would count for this request.
            AND NOT EXISTS (SELECT FROM events WHERE stream = 'task-' || (given ->> 'task'))
            AND NOT EXISTS (SELECT FROM leases WHERE task = given ->> 'task')
            AND CASE WHEN json_typeof(last.data::json -> 'action') = 'object'
                THEN given ->> 'kind' = 'review' AND given ->> 'role' = 'reviewer'
                ELSE given ->> 'kind' = 'send' END,
            false);
    END IF;
    RETURN true;
END $$;
REVOKE ALL ON FUNCTION holder_may FROM PUBLIC;

-- The one way to write events. Each item of `appends` is all or nothing and has an outcome of its own:
-- ok, forbidden (not this user's to write), lost (the task is withdrawn or taken over) or conflict.
-- An item with a `claim` is the intent of one model call, and may also be crowded or held: see `reserve`.
CREATE OR REPLACE FUNCTION append(appends jsonb) RETURNS TABLE (outcome text, woken text[])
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
    lease leases;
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
                SELECT * INTO lease FROM leases
                WHERE task = this_task AND flow = item.flow AND fence = item.fence AND isfinite(until) FOR UPDATE;
                outcome := CASE WHEN FOUND THEN 'ok' ELSE 'lost' END;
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
        IF outcome = 'ok' AND this_task IS NOT NULL AND NOT holder_may(caller, lease, item.actor, item.events) THEN
            outcome := 'forbidden';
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
