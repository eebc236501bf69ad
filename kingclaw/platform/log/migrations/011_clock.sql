-- Mending the working state that a wrong clock has dated.

-- Or a source's turn, and a price in the cache, would last as long as the clock was ahead.
CREATE FUNCTION forget_outside_times() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    DELETE FROM outside_turns;
    DELETE FROM outside_cache WHERE key IN (SELECT key FROM outside_cache FOR UPDATE SKIP LOCKED);
    DELETE FROM discord_logins WHERE at > now();
$$;

-- For calls that a clock ahead booked to tomorrow, or to the month that begins then. They were paid for, so they
-- stay on the books: under yesterday and this month, where they use up no later budget. To a clock that is behind,
-- the true day looks just the same, so the caller must know that a whole day, or month, has passed since the calls.
CREATE FUNCTION clear_tomorrow(today date, with_month boolean) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    next_day text := to_char(today + 1, 'YYYY-MM-DD');
    next_month text := CASE WHEN with_month THEN nullif(to_char(today + 1, 'YYYY-MM'), to_char(today, 'YYYY-MM')) END;
    nothing usage := ROW(0, 0, 0, 0, 0, 0, 0);
    early accounts;
BEGIN
    IF NOT EXISTS (
        SELECT FROM accounts WHERE (budget, period) IN (('day', next_day), ('month', next_month)) AND calls > 0
    ) THEN
        RETURN;
    END IF;
    PERFORM pg_advisory_xact_lock(hashtext('kingclaw.append'));
    FOR early IN SELECT * FROM accounts WHERE period IN (next_day, next_month) LOOP
        PERFORM book(
            ARRAY[early.budget],
            ARRAY[CASE early.period WHEN next_day THEN to_char(today - 1, 'YYYY-MM-DD')
                  ELSE to_char(today, 'YYYY-MM') END],
            ROW(early.calls, early.input_tokens, early.cached_tokens, early.output_tokens, early.micro_usd,
                early.unpriced, early.estimated)::usage,
            nothing, 0);
    END LOOP;
    UPDATE accounts SET calls = 0, input_tokens = 0, cached_tokens = 0, output_tokens = 0, micro_usd = 0,
                        unpriced = 0, estimated = 0, told_of = NULL
    WHERE period IN (next_day, next_month);
END $$;

REVOKE ALL ON FUNCTION forget_outside_times, clear_tomorrow FROM PUBLIC;
GRANT EXECUTE ON FUNCTION forget_outside_times, clear_tomorrow TO kingclaw_ceo;
