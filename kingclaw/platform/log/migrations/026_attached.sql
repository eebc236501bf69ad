-- Few flows come with files, and each look at the schedule asks for those of the last months.
CREATE INDEX events_with_files ON events (at)
    WHERE type IN ('flow.started', 'flow.files_added') AND data ->> 'files' <> '{}';
