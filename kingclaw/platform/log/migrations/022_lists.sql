-- What a list of flows shows, so that it decodes no view. Version 3 of the projection fills these.
ALTER TABLE flow_views ADD title text, ADD kind text, ADD rehearsal boolean;
CREATE INDEX flow_views_by_kind ON flow_views (kind, created_at);
-- By characters, since Chinese has no spaces. A search then checks only titles that have all of its own.
CREATE INDEX flow_views_by_characters ON flow_views USING gin (string_to_array(lower(title), NULL))
    WITH (fastupdate = off);

-- Finds the work of one type, such as the calls that a scorecard counts.
CREATE INDEX events_of_outputs ON events ((data ->> 'type'), position) WHERE type = 'task.completed';
DROP INDEX events_of_facts;
CREATE INDEX events_of_facts ON events ((data ->> 'topic'), position) WHERE type = 'task.fact_recorded';
