-- `reserve` books a call as lost once its lease has lapsed. After an outage its worker may still commit the
-- reply, whose count then takes the estimate's place.
CREATE TABLE lost_calls (
    task    text PRIMARY KEY REFERENCES leases ON DELETE CASCADE,
    budgets text[] NOT NULL,
    periods text[] NOT NULL,
    booked  usage NOT NULL
);

CREATE OR REPLACE FUNCTION settle(this_task text, used json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    nothing usage := ROW(0, 0, 0, 0, 0, 0, 0);
    made reservations;
    lost lost_calls;
    cost usage;
BEGIN
    DELETE FROM reservations WHERE task = this_task RETURNING * INTO made;
    IF NOT FOUND THEN
        DELETE FROM lost_calls WHERE task = this_task RETURNING * INTO lost;
        IF FOUND AND used IS NOT NULL THEN
            cost := lost.booked;
            cost := ROW(-cost.calls, -cost.input_tokens, -cost.cached_tokens, -cost.output_tokens,
                        -cost.micro_usd, -cost.unpriced, -cost.estimated);
            PERFORM book(lost.budgets, lost.periods, cost, nothing, 0);
            PERFORM book(lost.budgets, lost.periods, json_populate_record(NULL::usage, used), nothing, 0);
        END IF;
        RETURN;
    END IF;

    IF used IS NOT NULL THEN
        cost := json_populate_record(NULL::usage, used);
    ELSE
        -- A call holds room for its longest reply. If the reply is lost, it costs what its intent says.
        SELECT data -> 'reserved' INTO used FROM events
        WHERE stream = 'task-' || this_task AND type = 'task.model_requested' ORDER BY version DESC LIMIT 1;
        cost := coalesce(json_populate_record(NULL::usage, used), made.reserved);
        DELETE FROM lost_calls WHERE task = this_task;
        INSERT INTO lost_calls SELECT task, made.budgets, made.periods, cost FROM leases
        WHERE task = this_task AND until <= clock_timestamp();
    END IF;
    PERFORM book(made.budgets, made.periods, cost, made.reserved, -1);
END $$;
