-- The console's conversation and notices, as they were told. They may quote memory or a sealed result, so
-- no role can read them. `rebuild` leaves them alone, since the log holds no reply that code gave.
CREATE TABLE console_posts (
    key      text PRIMARY KEY,
    sequence bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    position bigint NOT NULL,  -- of the log at the time, by which retention goes
    at       timestamptz NOT NULL,
    in_chat  boolean NOT NULL,
    topic    text,  -- where it is listed among the notices, if it is
    post     text NOT NULL
);
CREATE INDEX console_posts_in_chat ON console_posts (sequence) WHERE in_chat;
CREATE INDEX console_posts_by_topic ON console_posts (topic, sequence);
CREATE INDEX console_posts_by_time ON console_posts (at);

GRANT SELECT, INSERT, UPDATE, DELETE ON console_posts, consumers, parked TO kingclaw_web;
