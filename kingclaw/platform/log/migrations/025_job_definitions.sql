-- The jobs as they are defined are read without their runs, and without the rest of the log.
CREATE INDEX events_that_define_jobs ON events (position) WHERE type IN ('job.added', 'job.edited', 'job.removed');
