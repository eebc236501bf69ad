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
    id        integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name      text NOT NULL UNIQUE,
    documents bigint NOT NULL DEFAULT 0,
    length    bigint NOT NULL DEFAULT 0  -- of them all
);

-- Narrow, because a search reads every row that the role may see.
CREATE TABLE search_documents (
    n      bigint PRIMARY KEY,
    shelf  integer NOT NULL,
    day    date NOT NULL,
    file   bigint NOT NULL,  -- a digest of its name
    hash   uuid NOT NULL,    -- a digest of its text
    length integer NOT NULL,
    -- Filled in from search_vectors, behind the write: the model, and the sign of each dimension.
    model  bigint NOT NULL DEFAULT 0,
    sketch bit varying
);
CREATE INDEX search_documents_in_order ON search_documents (shelf, file, n);
CREATE INDEX search_documents_by_model ON search_documents (model);
CREATE INDEX search_documents_by_day ON search_documents (day);
CREATE INDEX search_documents_without_vector ON search_documents (shelf) WHERE sketch IS NULL;

CREATE TABLE search_texts (
    n      bigint PRIMARY KEY,
    text   text NOT NULL,
    terms  text[] COLLATE "C" NOT NULL,
    counts smallint[] NOT NULL
);
CALL compress_quickly('search_texts', 'text');
CALL compress_quickly('search_texts', 'terms');
CALL compress_quickly('search_texts', 'counts');

-- Read from the index alone, which is only quick on pages that have been vacuumed.
CREATE TABLE search_postings (
    n      bigint NOT NULL,
    shelf  integer NOT NULL,
    day    date NOT NULL,
    length smallint NOT NULL,
    count  smallint NOT NULL,
    term   text COLLATE "C" NOT NULL,
    PRIMARY KEY (term, shelf, n) INCLUDE (day, length, count)
) WITH (autovacuum_vacuum_insert_scale_factor = 0.01, autovacuum_vacuum_scale_factor = 0.02);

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
    ON search_shelves, search_documents, search_texts, search_postings, search_vectors TO kingclaw_memory;
