-- What has ended or been proposed since a moment, for the console's Today.
CREATE INDEX events_lately ON events (type, at) WHERE type IN ('flow.ended', 'task.proposed');
