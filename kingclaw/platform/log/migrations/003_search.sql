-- Memory search. No column has pgvector's type: vectors are cast when they are compared. So the tables
-- are the same on a server without it, and installing it later needs no migration.
DO $$
BEGIN
    CREATE EXTENSION IF NOT EXISTS vector;
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR undefined_file THEN
    NULL;  -- search is by keyword only, and says so
END $$;

-- Projections -----------------------------------------------------------------------------------

CREATE TABLE search_shelves (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE
);

CREATE TABLE search_documents (
    n      bigint PRIMARY KEY,
    slot   integer NOT NULL UNIQUE,  -- counted from 0; a new text gets a new one
    shelf  integer NOT NULL,
    day    date NOT NULL,
    length integer NOT NULL,
    file   bigint NOT NULL,  -- a digest of its name
    hash   uuid NOT NULL,    -- a digest of its text
    -- Filled in from search_vectors, behind the write: the model, and the sign of each dimension.
    model  bigint NOT NULL DEFAULT 0,
    sketch bit varying
);
CREATE INDEX search_documents_in_order ON search_documents (shelf, file, n);
CREATE INDEX search_documents_by_model ON search_documents (model);
CREATE INDEX search_documents_without_vector ON search_documents (shelf) WHERE sketch IS NULL;

CREATE TABLE search_gone (slot integer PRIMARY KEY);

CREATE TABLE search_texts (
    n    bigint PRIMARY KEY,
    text text NOT NULL
);

-- The keyword index, in the packed form of services/memory/search/postings.py. A document is recent until
-- there are enough to move into their block.
CREATE TABLE search_recent (
    slot  integer PRIMARY KEY,
    shelf integer NOT NULL,
    terms bytea NOT NULL
);
CREATE TABLE search_postings (
    first    integer NOT NULL,  -- the block's first slot
    bucket   smallint NOT NULL,
    postings bytea NOT NULL,
    PRIMARY KEY (bucket, first)
);
CALL compress_quickly('search_recent', 'terms');
CALL compress_quickly('search_postings', 'postings');

-- Working state ---------------------------------------------------------------------------------

-- `rebuild` leaves it alone, so nothing is embedded twice.
CREATE TABLE search_vectors (
    model  bigint NOT NULL,  -- a digest of its name
    hash   uuid NOT NULL,
    sketch bit varying,
    vector real[],  -- of length 1, or null if the model refused the text
    PRIMARY KEY (model, hash)
);
ALTER TABLE search_vectors ALTER vector SET STORAGE EXTERNAL;  -- they do not compress

GRANT SELECT, INSERT, UPDATE, DELETE
    ON search_shelves, search_documents, search_texts, search_recent, search_gone, search_postings, search_vectors
    TO kingclaw_memory;
