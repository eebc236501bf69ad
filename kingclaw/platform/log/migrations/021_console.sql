-- The console's user, where it listens, and who is signed in to it.

-- Users belong to the whole server, so another database may be creating this one too.
DO $$
BEGIN
    BEGIN
        IF to_regrole('kingclaw_web') IS NULL THEN
            CREATE ROLE kingclaw_web;
        END IF;
    EXCEPTION WHEN duplicate_object OR unique_violation THEN
    END;
    BEGIN
        IF NOT pg_has_role('kingclaw_web', 'kingclaw_reader', 'USAGE') THEN
            GRANT kingclaw_reader TO kingclaw_web;
        END IF;
    EXCEPTION WHEN unique_violation THEN
    END;
    IF NOT pg_has_role('kingclaw_web', 'USAGE') THEN
        GRANT kingclaw_web TO CURRENT_USER;
    END IF;
END $$;

-- Like every service, it may report a problem. It writes nothing else to the log.
INSERT INTO writers VALUES ('problem', 'kingclaw_web', '{problem}');
GRANT EXECUTE ON FUNCTION append TO kingclaw_web;

-- A schema of their own keeps these from the roles and out of backups, so no restore undoes a revocation.
CREATE SCHEMA IF NOT EXISTS console;
DROP TABLE IF EXISTS console.sign_ins, console.addresses;  -- left if a database was emptied by dropping `public`

-- A row begins as a link. Using it swaps the link's hash for that of a browser's cookie.
CREATE TABLE console.sign_ins (
    id          text PRIMARY KEY DEFAULT left(gen_random_uuid()::text, 8),
    link_hash   text UNIQUE,
    cookie_hash text UNIQUE,
    asked_by    text NOT NULL,
    device      text,
    created_at  timestamptz NOT NULL DEFAULT now(),
    seen_at     timestamptz,
    expires_at  timestamptz NOT NULL,
    CHECK ((link_hash IS NULL) <> (cookie_hash IS NULL))
);

-- Each running console renews its row every few seconds.
CREATE UNLOGGED TABLE console.addresses (
    id         uuid PRIMARY KEY,
    local_url  text NOT NULL,
    public_url text,
    seen_at    timestamptz NOT NULL DEFAULT now()
);

GRANT USAGE ON SCHEMA console TO kingclaw_reader;
GRANT SELECT ON console.addresses TO kingclaw_reader;
GRANT SELECT (id, asked_by, device, created_at, seen_at, expires_at) ON console.sign_ins TO kingclaw_reader;
GRANT INSERT (link_hash, asked_by, expires_at), DELETE ON console.sign_ins TO kingclaw_ceo;
GRANT SELECT, UPDATE, DELETE ON console.sign_ins TO kingclaw_web;
GRANT INSERT, UPDATE, DELETE ON console.addresses TO kingclaw_web;
