-- Working state that `append` keeps in step with the events, under its lock. A model call reads and writes
-- a few rows by their keys, however long the log is.

-- What one task, flow, day or month has used of one budget, and what its calls in flight have reserved.
CREATE TABLE accounts (
    budget          text,
    period          text,
    opened          timestamptz NOT NULL DEFAULT now(),
    calls           bigint NOT NULL,
    input_tokens    bigint NOT NULL,
    cached_tokens   bigint NOT NULL,
    output_tokens   bigint NOT NULL,
    micro_usd       bigint NOT NULL,
    unpriced        bigint NOT NULL,
    estimated       bigint NOT NULL,
    reserved_tokens bigint NOT NULL,
    reserved_micro_usd bigint NOT NULL,
    told_of         bigint[],  -- the limit that last held work up
    PRIMARY KEY (budget, period)
) WITH (fillfactor = 70);
CREATE INDEX accounts_of_flows ON accounts (opened) WHERE budget = 'flow';

CREATE TYPE usage AS (
    calls bigint, input_tokens bigint, cached_tokens bigint, output_tokens bigint, micro_usd bigint,
    unpriced bigint, estimated bigint
);

-- One row for each model call in flight.
CREATE TABLE reservations (
    task     text PRIMARY KEY,
    budgets  text[] NOT NULL,
    periods  text[] NOT NULL,
    reserved usage NOT NULL
);

-- The limits that the chairman has set. An empty period stands for every one.
CREATE TABLE allowances (
    budget    text,
    period    text,
    tokens    bigint NOT NULL,
    micro_usd bigint NOT NULL,
    position  bigint NOT NULL,
    PRIMARY KEY (budget, period)
);

ALTER TABLE leases ADD held json, ADD held_until timestamptz NOT NULL DEFAULT '-infinity';

-- Adds `used` to the accounts, and `sign` times `reserved` to what they have reserved.
CREATE FUNCTION book(budgets text[], periods text[], used usage, reserved usage, sign integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO accounts AS a
    SELECT budget, period, now(), (used).*,
           sign * (reserved.input_tokens + reserved.output_tokens), sign * reserved.micro_usd
    FROM unnest(budgets, periods) AS named (budget, period)
    ON CONFLICT (budget, period) DO UPDATE SET
        calls = a.calls + excluded.calls,
        input_tokens = a.input_tokens + excluded.input_tokens,
        cached_tokens = a.cached_tokens + excluded.cached_tokens,
        output_tokens = a.output_tokens + excluded.output_tokens,
        micro_usd = a.micro_usd + excluded.micro_usd,
        unpriced = a.unpriced + excluded.unpriced,
        estimated = a.estimated + excluded.estimated,
        reserved_tokens = a.reserved_tokens + excluded.reserved_tokens,
        reserved_micro_usd = a.reserved_micro_usd + excluded.reserved_micro_usd;
END $$;

-- Ends a task's reservation, if it has one. With no `used` the reply was lost, and may have been billed
-- all the same, so the call costs what it reserved.
CREATE FUNCTION settle(this_task text, used json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    made reservations;
BEGIN
    DELETE FROM reservations WHERE task = this_task RETURNING * INTO made;
    IF FOUND THEN
        PERFORM book(made.budgets, made.periods,
                     coalesce(json_populate_record(NULL::usage, used), made.reserved), made.reserved, -1);
    END IF;
END $$;

-- Each account of a claim with its limit, and whether the call is over it: with what is `spent` alone, or
-- only when `crowded` by calls in flight. A call that costs no known money is bound by tokens alone.
CREATE FUNCTION weigh(claimed jsonb, wanted usage) RETURNS TABLE (
    n bigint, budget text, period text, seconds float8, waivable boolean, limits bigint[], used bigint[],
    told_of bigint[], spent boolean, crowded boolean
) LANGUAGE sql STABLE AS $$
    SELECT c.n, c.budget, c.period, c.seconds, c.waivable, ARRAY[cap.tokens, cap.micro_usd],
           ARRAY[sofar.tokens, sofar.micro_usd], a.told_of, room.tokens < 0 OR room.micro_usd < 0,
           room.tokens < coalesce(a.reserved_tokens, 0) OR room.micro_usd < coalesce(a.reserved_micro_usd, 0)
    FROM ROWS FROM (
        jsonb_to_recordset(claimed)
        AS (budget text, period text, tokens bigint, micro_usd bigint, seconds float8, waivable boolean)
    ) WITH ORDINALITY AS c (budget, period, tokens, micro_usd, seconds, waivable, n)
    LEFT JOIN LATERAL (SELECT * FROM accounts WHERE budget = c.budget AND period = c.period LIMIT 1) AS a ON true
    LEFT JOIN LATERAL (
        SELECT * FROM allowances WHERE budget = c.budget AND period IN (c.period, '') ORDER BY position DESC LIMIT 1
    ) AS own ON true,
    LATERAL (VALUES (coalesce(own.tokens, c.tokens), coalesce(own.micro_usd, c.micro_usd))) AS cap (tokens, micro_usd),
    LATERAL (VALUES (coalesce(a.input_tokens + a.output_tokens, 0), coalesce(a.micro_usd, 0)))
        AS sofar (tokens, micro_usd),
    LATERAL (VALUES (
        cap.tokens - sofar.tokens - wanted.input_tokens - wanted.output_tokens,
        cap.micro_usd - sofar.micro_usd - nullif(wanted.micro_usd, 0)
    )) AS room (tokens, micro_usd)
$$;

-- Reserves one model call. The outcome is ok; crowded, if it fits only once calls in flight have settled;
-- or held, with the data of the `task.held` that is written in place of the intent.
CREATE FUNCTION reserve(this_task text, claim jsonb, OUT outcome text, OUT hold json) LANGUAGE plpgsql AS $$
DECLARE
    wanted usage := jsonb_populate_record(NULL::usage, claim -> 'usage');
    nothing usage := ROW(0, 0, 0, 0, 0, 0, 0);
    budgets text[];
    periods text[];
    tight boolean;
    waived boolean;
    worst record;
BEGIN
    outcome := 'ok';
    SELECT array_agg(budget), array_agg(period), bool_or(crowded) INTO budgets, periods, tight
    FROM weigh(claim -> 'accounts', wanted);

    IF tight THEN
        -- Nothing waits for a call whose worker is gone.
        PERFORM settle(task, NULL) FROM reservations
        WHERE NOT EXISTS (SELECT FROM leases WHERE task = reservations.task AND until > clock_timestamp());

        -- An answer to the chairman draws on the reserve in place of the budgets that it may waive.
        waived := jsonb_array_length(claim -> 'reserve') > 0
            AND EXISTS (SELECT FROM weigh(claim -> 'accounts', wanted) WHERE crowded AND waivable);
        IF waived THEN
            budgets := budgets || (claim #>> '{reserve,0,budget}');
            periods := periods || (claim #>> '{reserve,0,period}');
        END IF;
        SELECT * INTO worst FROM (
            SELECT * FROM weigh(claim -> 'accounts', wanted) WHERE NOT (waived AND waivable)
            UNION ALL SELECT * FROM weigh(claim -> 'reserve', wanted) WHERE waived
        ) AS weighed WHERE crowded ORDER BY spent IS TRUE DESC, n LIMIT 1;

        IF worst.spent THEN
            outcome := 'held';
            hold := json_build_object(
                'budget', worst.budget, 'period', worst.period,
                'limit', json_build_object('tokens', worst.limits[1], 'micro_usd', worst.limits[2]),
                'spent', json_build_object('tokens', worst.used[1], 'micro_usd', worst.used[2]),
                'wanted', json_build_object(
                    'tokens', wanted.input_tokens + wanted.output_tokens, 'micro_usd', wanted.micro_usd),
                -- One alert covers a burst of tasks or flows, but one that he has left waiting silences no later one.
                'alert', worst.told_of IS DISTINCT FROM worst.limits AND NOT EXISTS (
                    SELECT FROM leases JOIN events AS told ON told.stream = 'task-' || leases.task
                    WHERE held_until > clock_timestamp() AND held ->> 'budget' = worst.budget
                      AND CASE WHEN told.type = 'task.held' THEN (told.data ->> 'alert')::boolean END
                      AND told.at > clock_timestamp() - interval '1 hour'));
            PERFORM book(ARRAY[worst.budget], ARRAY[worst.period], nothing, nothing, 0);
            UPDATE accounts SET told_of = worst.limits WHERE budget = worst.budget AND period = worst.period;
            UPDATE leases SET held = hold, until = '-infinity', fence = fence + 1,
                held_until = coalesce(clock_timestamp() + make_interval(secs => worst.seconds), 'infinity')
            WHERE task = this_task;
            RETURN;
        ELSIF worst.crowded THEN
            outcome := 'crowded';
            RETURN;
        END IF;
    END IF;
    INSERT INTO reservations VALUES (this_task, budgets, periods, wanted);
    PERFORM book(budgets, periods, nothing, wanted, 1);
END $$;

-- Applies one event to the accounts, before `track_work` does to the leases. Returns the roles that have work.
CREATE FUNCTION track_spend(event events) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    this_task text := substr(event.stream, length('task-') + 1);
    woken text[];
BEGIN
    IF event.type IN ('task.model_replied', 'task.model_failed') THEN
        PERFORM settle(this_task, event.data -> 'usage');
    ELSIF event.type IN ('task.resumed', 'task.failed') THEN
        PERFORM settle(this_task, NULL);
    ELSIF event.type = 'step.withdrawn' THEN
        PERFORM settle(task, NULL) FROM leases
        WHERE flow = event.flow AND starts_with(task || '-', (event.data ->> 'task') || '-');
    ELSIF event.type = 'company.budget_changed' THEN
        INSERT INTO allowances
        VALUES (event.data ->> 'budget', event.data ->> 'period', (event.data #>> '{limit,tokens}')::bigint,
                (event.data #>> '{limit,micro_usd}')::bigint, event.position)
        ON CONFLICT (budget, period) DO UPDATE
        SET tokens = excluded.tokens, micro_usd = excluded.micro_usd, position = excluded.position;
        -- An answer that waits for the reserve may fit a budget that it had waived.
        WITH freed AS (
            UPDATE leases SET held_until = '-infinity'
            WHERE held_until > '-infinity' AND (held ->> 'budget' = 'reserve'
                OR held ->> 'budget' = event.data ->> 'budget' AND event.data ->> 'period' IN ('', held ->> 'period'))
            RETURNING role
        ) SELECT array_agg(DISTINCT role) INTO woken FROM freed;
    END IF;
    RETURN woken;
END $$;

REVOKE ALL ON FUNCTION book, settle, weigh, reserve, track_spend FROM PUBLIC;
GRANT SELECT ON accounts, reservations, allowances
    TO kingclaw_ceo, kingclaw_agents, kingclaw_bridge, kingclaw_memory, kingclaw_scheduler, kingclaw_reader;
GRANT UPDATE (held_until) ON leases TO kingclaw_agents;
