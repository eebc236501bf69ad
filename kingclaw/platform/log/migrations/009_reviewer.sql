-- What keeps a review from being forged.

-- Whether the holder of a lease may append these events to its task.
CREATE FUNCTION holder_may(caller text, lease leases, actor text, news new_event[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
    last new_event := news[cardinality(news)];
    given json;
BEGIN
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
