-- The Discord bridge's working state. `rebuild` leaves it alone, so nothing is ever posted again.

CREATE TABLE discord_channels (
    name text PRIMARY KEY,
    id   bigint NOT NULL
);

-- Every post, from when it is due. It is sent, or edited, while `shown` is behind `revision`.
CREATE TABLE discord_posts (
    key            text PRIMARY KEY,
    sequence       bigint GENERATED ALWAYS AS IDENTITY,
    place          text NOT NULL,  -- a channel's name, or the id of a conversation's channel
    post           text NOT NULL,
    revision       integer NOT NULL DEFAULT 1,
    shown          integer NOT NULL DEFAULT 0,
    channel_id     bigint,
    message_id     bigint UNIQUE,
    -- Set from just before the first try until the outcome is known. If the post arrived meanwhile, it is
    -- the bot's first beyond the message `tried_after`.
    tried_revision integer,
    tried_after    bigint
);
CREATE INDEX discord_posts_due ON discord_posts (sequence) WHERE shown < revision;
CREATE INDEX discord_posts_by_channel ON discord_posts (channel_id, message_id);

-- What each of the chairman's messages was taken to mean, saved before it is acted on. A message that is
-- seen again then does the same thing again, with the same key, however the company has moved on.
CREATE TABLE discord_heard (
    message_id bigint PRIMARY KEY,
    action     text NOT NULL,
    done       boolean NOT NULL DEFAULT false
);

-- How far each channel has been read. Channel 0 holds where a channel that is not listed begins.
CREATE TABLE discord_cursors (
    channel_id bigint PRIMARY KEY,
    message_id bigint NOT NULL
);

CREATE TABLE discord_logins (at timestamptz NOT NULL DEFAULT now());

GRANT SELECT, INSERT, UPDATE, DELETE
    ON discord_channels, discord_posts, discord_heard, discord_cursors, discord_logins, consumers, parked
    TO kingclaw_bridge;
