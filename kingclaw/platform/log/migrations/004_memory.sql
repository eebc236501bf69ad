-- Projections of the memory streams.

CREATE TABLE memory_entries (
    role     text NOT NULL,
    id       text NOT NULL,
    kind     text NOT NULL,
    day      date NOT NULL,
    text     text NOT NULL,
    author   text NOT NULL,
    source   text NOT NULL,
    task     text,
    private  boolean NOT NULL,
    held     boolean NOT NULL,
    status   text NOT NULL,
    at       timestamptz NOT NULL,
    known_on date NOT NULL,
    created  bigint NOT NULL UNIQUE,
    changed  bigint NOT NULL,
    PRIMARY KEY (role, id)
);
CREATE INDEX memory_entries_by_file ON memory_entries (role, kind, day, created);
CREATE INDEX memory_entries_held ON memory_entries (task) WHERE held;

-- For each role: how far its notes are consolidated (`memory`, `dream`), and its last `overflow`.
CREATE TABLE memory_marks (
    role     text NOT NULL,
    mark     text NOT NULL,
    position bigint NOT NULL,
    at       timestamptz NOT NULL,
    PRIMARY KEY (role, mark)
);

GRANT SELECT, INSERT, UPDATE, DELETE ON memory_entries, memory_marks TO kingclaw_memory;
GRANT SELECT ON memory_entries TO kingclaw_reader, kingclaw_bridge;
