"""PostgreSQL's search indexes. SQLite's are in memory, so nothing changes there.

Triggers derive every row here from the portable tables, so whatever writes those need not know of these.
`teamlore.search.postgres` reads them.
"""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE EXTENSION IF NOT EXISTS vector;

-- A version that has content. A token is one of its terms or, after a space, something to filter on.
CREATE TABLE search_entries (
    key bigint CONSTRAINT pk_search_entries PRIMARY KEY,
    record bigint NOT NULL,
    saying bigint NOT NULL,
    topic bigint NOT NULL,
    thread bigint NOT NULL,
    author bigint NOT NULL,
    occurred_at bigint NOT NULL,
    stored_at bigint NOT NULL,
    length integer NOT NULL,
    messages boolean NOT NULL,
    has_fact boolean NOT NULL,
    is_current boolean NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    type text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,  -- Empty when it is shared.
    replaced_at bigint,
    expires_at bigint,
    confidence double precision,
    tokens tsvector NOT NULL,
    repeats text[] COLLATE "C" NOT NULL  -- A term once for each time it occurs after the first.
);

-- Each workspace and kind has posting lists of its own, so a small one never reads a large one's.
CREATE FUNCTION search_postings(workspace_id text, messages boolean, tokens tsvector) RETURNS tsvector
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    prefix text := right(workspace_id, 8) || CASE WHEN messages THEN 'm' ELSE 'r' END;
BEGIN
    RETURN array_to_tsvector(ARRAY(
        SELECT prefix || token FROM unnest(tsvector_to_array(tokens)) token
        WHERE ascii(token) NOT IN (ascii('@'), ascii('!'))
    ));
END $$;

-- Every search reads the whole pending list, so it is kept short.
CREATE INDEX ix_search_entries_tokens ON search_entries
    USING gin (search_postings(workspace_id, messages, tokens)) WITH (gin_pending_list_limit = 256);
CREATE INDEX ix_search_entries_keys ON search_entries (workspace_id, key);
CREATE INDEX ix_search_entries_times ON search_entries (workspace_id, type, has_fact, occurred_at, key);
CREATE INDEX ix_search_entries_sure ON search_entries (workspace_id, type, has_fact, confidence, key)
    WHERE confidence IS NOT NULL;
CREATE INDEX ix_search_entries_threads ON search_entries (thread, occurred_at, record, key) WHERE messages;

-- How many entries hold a token: all, and the current ones with the sum of their lengths.
-- The tokens ' threads' and ' vectors MODEL' count those things instead.
CREATE TABLE search_tokens (
    stored bigint NOT NULL,
    current bigint NOT NULL,
    length bigint NOT NULL,
    messages boolean NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    token text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    CONSTRAINT pk_search_tokens PRIMARY KEY (workspace_id, token, messages, owner)
) WITH (fillfactor = 80);

-- Null signs stand for a text that the model could not read.
CREATE TABLE search_vectors (
    key bigint NOT NULL,
    messages boolean NOT NULL,
    in_graph boolean NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    model text COLLATE "C" NOT NULL,
    signs bit(640),
    CONSTRAINT pk_search_vectors PRIMARY KEY (key, model)
);
CREATE INDEX ix_search_vectors_workspace ON search_vectors (workspace_id, model, (messages::int));
CREATE INDEX ix_search_vectors_records ON search_vectors USING hnsw (signs bit_hamming_ops)
    WHERE in_graph AND NOT messages;
CREATE INDEX ix_search_vectors_messages ON search_vectors USING hnsw (signs bit_hamming_ops)
    WHERE in_graph AND messages;

-- The planner's samples would outlive a forget.
ALTER TABLE search_entries ALTER tokens SET STATISTICS 0, ALTER repeats SET STATISTICS 0,
    ALTER saying SET STATISTICS 0, ALTER topic SET STATISTICS 0, ALTER thread SET STATISTICS 0;
ALTER INDEX ix_search_entries_tokens ALTER COLUMN 1 SET STATISTICS 0;
ALTER TABLE search_tokens ALTER token SET STATISTICS 0;
ALTER TABLE search_vectors ALTER signs SET STATISTICS 0;

-- The versions that a transaction has touched. It takes its own rows out again before it commits.
CREATE UNLOGGED TABLE search_changes (
    writer xid8 NOT NULL DEFAULT pg_current_xact_id(),
    key bigint NOT NULL,
    vector_only boolean NOT NULL,
    is_first boolean NOT NULL
);
CREATE INDEX ix_search_changes_writer ON search_changes (writer);
"""

DERIVING = """
CREATE FUNCTION search_number(name text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT ('x' || left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 15))::bit(60)::bigint
$$;

-- The signs of the first 512 dimensions, padded with zeros. The 128 bits before them are the same for all
-- of a workspace's vectors of one model, which keeps those together in the graph.
CREATE FUNCTION search_signs(workspace_id text, model text, embedding bytea) RETURNS bit
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    home text := left(encode(sha256(convert_to(workspace_id || ' ' || model, 'UTF8')), 'hex'), 32);
BEGIN
    IF btrim(embedding, decode('00', 'hex')) = '' THEN
        RETURN NULL;
    END IF;
    RETURN ('x' || home)::bit(128) || array_to_string(ARRAY(
        SELECT CASE WHEN get_byte(embedding, place) BETWEEN 1 AND 127 THEN '1' ELSE '0' END
        FROM generate_series(0, least(length(embedding), 512) - 1) place
    ), '')::bit(512);
END $$;

-- Adds the changes to the counts, and takes out the tokens that nothing holds any more.
CREATE FUNCTION search_count(changes search_tokens[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    emptied tid[];
    threads search_tokens[];
BEGIN
    WITH summed AS (
        SELECT sum(stored) AS stored, sum(current) AS current, sum(length) AS length,
            messages, workspace_id, token, owner
        FROM unnest(changes) GROUP BY workspace_id, token, messages, owner
        HAVING (sum(stored), sum(current), sum(length)) <> (0, 0, 0)
    ), counted AS (
        INSERT INTO search_tokens AS t SELECT * FROM summed
        ON CONFLICT ON CONSTRAINT pk_search_tokens DO UPDATE
        SET stored = t.stored + excluded.stored, current = t.current + excluded.current,
            length = t.length + excluded.length
        RETURNING t.ctid AS place, t.*
    ), both_ends AS (
        SELECT workspace_id, token, current AS after, 0 AS change FROM counted
        WHERE owner = '' AND starts_with(token, ' thread ')
        UNION ALL
        SELECT workspace_id, token, 0, current FROM summed WHERE owner = '' AND starts_with(token, ' thread ')
    ), begun AS (
        SELECT workspace_id, (sum(after) > 0)::int - (sum(after) > sum(change))::int AS number
        FROM both_ends GROUP BY workspace_id, token
    )
    SELECT ARRAY(SELECT place FROM counted WHERE stored = 0), ARRAY(
        SELECT (number, number, 0, true, workspace_id, ' threads', '')::search_tokens
        FROM begun WHERE number <> 0
    ) INTO emptied, threads;
    IF emptied <> '{}' THEN
        DELETE FROM search_tokens WHERE ctid = ANY(emptied);
    END IF;
    IF threads <> '{}' THEN
        PERFORM search_count(threads);
    END IF;
END $$;

CREATE FUNCTION search_derive_entries(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    gone search_tokens[];
    come search_tokens[];
BEGIN
    WITH old AS (DELETE FROM search_entries WHERE key = ANY(keys) RETURNING *)
    SELECT ARRAY(
        SELECT (
            -count(*), -sum(is_current::int), -sum(is_current::int * length),
            messages, workspace_id, token, owner
        )::search_tokens
        FROM old, unnest(tsvector_to_array(tokens) COLLATE "C") token
        WHERE ascii(token) NOT IN (ascii('@'), ascii('!'))
        GROUP BY workspace_id, token, messages, owner
    ) INTO gone;

    -- OFFSET 0 keeps each step a look-up by key, whatever the planner believes about the tables.
    WITH new AS (
        INSERT INTO search_entries
        SELECT c.version_pk, v.record_pk, ('x' || left(encode(c.duplicate_key, 'hex'), 15))::bit(60)::bigint,
            d.topic, d.thread, search_number(v.author_id), c.occurred_at, v.stored_at, t.length,
            d.messages, c.slot IS NOT NULL, d.is_current, c.workspace_id, c.type, d.owner,
            v.replaced_at, c.expires_at, c.confidence,
            array_to_tsvector(t.terms || array_remove(ARRAY[
                ' all', ' type ' || c.type, ' topic ' || d.topic,
                coalesce(' project ' || search_number(c.project_key), ' global'),
                ' author ' || v.author_id,
                coalesce(' claimed ' || nullif(c.claimed_author, ''), ' speaker ' || v.author_id),
                ' day ' || d.day, ' days ' || (d.day >> 4),
                CASE WHEN d.messages THEN ' thread ' || d.thread END,
                CASE WHEN d.owner <> '' THEN ' private' END, ' owner ' || nullif(d.owner, ''),
                CASE WHEN NOT d.is_current THEN ' past' END
            ], NULL) || ARRAY(SELECT ' tag ' || tag FROM json_array_elements_text(c.tags::json) tag)),
            t.repeats
        FROM unnest(keys) changed,
            LATERAL (SELECT * FROM contents WHERE version_pk = changed OFFSET 0) c,
            LATERAL (SELECT * FROM versions WHERE pk = changed OFFSET 0) v,
            LATERAL (
                SELECT c.type = 'message' AS messages,
                    coalesce((SELECT owner_id FROM records WHERE pk = v.record_pk), v.owner_id, '') AS owner,
                    v.replaced_at IS NULL
                        AND (SELECT logged FROM expiries WHERE version_pk = changed) IS NOT TRUE
                        AS is_current,
                    search_number(c.topic_key) AS topic,
                    search_number(json_build_array(c.workspace_id, c.project_key, c.topic_key)::text)
                        AS thread,
                    floor(c.occurred_at / 86400000000.0)::bigint AS day
                OFFSET 0
            ) d,
            LATERAL (
                SELECT coalesce(array_agg(term) FILTER (WHERE nth = 1), '{}') AS terms,
                    coalesce(array_agg(term) FILTER (WHERE nth > 1), '{}') AS repeats,
                    count(*) FILTER (WHERE ascii(term) NOT IN (ascii('~'), ascii('@'), ascii('!'))) AS length
                FROM (
                    SELECT term, row_number() OVER (PARTITION BY term) AS nth
                    FROM unnest(string_to_array(c.terms COLLATE "C", ' ')) term WHERE term <> ''
                ) numbered
            ) t
        RETURNING *
    )
    SELECT ARRAY(
        SELECT (
            count(*), sum(is_current::int), sum(is_current::int * length),
            messages, workspace_id, token, owner
        )::search_tokens
        FROM new, unnest(tsvector_to_array(tokens) COLLATE "C") token
        WHERE ascii(token) NOT IN (ascii('@'), ascii('!'))
        GROUP BY workspace_id, token, messages, owner
    ) INTO come;
    PERFORM search_count(gone || come);
END $$;

-- Only what is shared and current goes in the graph, so a private vector steers nobody's search.
CREATE FUNCTION search_derive_vectors(keys bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    gone search_tokens[];
    come search_tokens[];
BEGIN
    WITH old AS (DELETE FROM search_vectors WHERE key = ANY(keys) RETURNING *)
    SELECT ARRAY(SELECT (-1, 0, 0, false, workspace_id, ' vectors ' || model, '')::search_tokens FROM old)
    INTO gone;
    WITH new AS (
        INSERT INTO search_vectors
        SELECT changed, e.messages, e.is_current AND e.owner = '', e.workspace_id, v.model,
            search_signs(e.workspace_id, v.model, v.embedding)
        FROM unnest(keys) changed,
            LATERAL (SELECT * FROM vectors WHERE version_pk = changed OFFSET 0) v,
            LATERAL (SELECT * FROM search_entries WHERE key = v.version_pk OFFSET 0) e
        RETURNING *
    )
    SELECT ARRAY(SELECT (1, 0, 0, false, workspace_id, ' vectors ' || model, '')::search_tokens FROM new)
    INTO come;
    IF gone <> '{}' OR come <> '{}' THEN
        PERFORM search_count(gone || come);
    END IF;
END $$;
"""

# The work is done once, at the commit. Row by row, an import would update the count of a common word
# thousands of times in one transaction, and each update would have to step over all those before it.
FOLLOWING = """
CREATE FUNCTION search_catch_up() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan SET work_mem = '32MB' AS $$
DECLARE
    batch record;
BEGIN
    FOR batch IN
        WITH taken AS (DELETE FROM search_changes WHERE writer = pg_current_xact_id() RETURNING *)
        SELECT array_agg(key ORDER BY key) AS keys,
            array_agg(key ORDER BY key) FILTER (WHERE NOT vector_only) AS entries
        FROM (
            SELECT key, bool_and(vector_only) AS vector_only, row_number() OVER (ORDER BY key) / 10000 AS part
            FROM taken GROUP BY key
        ) changed
        GROUP BY part ORDER BY part
    LOOP
        IF batch.entries IS NOT NULL THEN
            PERFORM search_derive_entries(batch.entries);
        END IF;
        PERFORM search_derive_vectors(batch.keys);
    END LOOP;
    PERFORM set_config('teamlore.search_is_behind', '', true);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER search_catch_up AFTER INSERT ON search_changes DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW WHEN (NEW.is_first) EXECUTE FUNCTION search_catch_up();

CREATE FUNCTION search_note(key bigint, vector_only boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    is_first boolean := current_setting('teamlore.search_is_behind', true) IS DISTINCT FROM 'yes';
BEGIN
    IF is_first THEN
        PERFORM set_config('teamlore.search_is_behind', 'yes', true);
    END IF;
    INSERT INTO search_changes VALUES (DEFAULT, key, vector_only, is_first);
END $$;

CREATE FUNCTION search_note_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'records' THEN
        PERFORM search_note(pk, false) FROM versions WHERE record_pk = NEW.pk;
    ELSIF TG_TABLE_NAME = 'versions' THEN
        PERFORM search_note(NEW.pk, false);
    ELSE
        PERFORM search_note(coalesce(NEW.version_pk, OLD.version_pk), TG_TABLE_NAME = 'vectors');
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER search_note AFTER UPDATE OF owner_id ON records
    FOR EACH ROW EXECUTE FUNCTION search_note_row();
CREATE TRIGGER search_note AFTER UPDATE ON versions FOR EACH ROW EXECUTE FUNCTION search_note_row();
CREATE TRIGGER search_note AFTER INSERT OR UPDATE OR DELETE ON contents
    FOR EACH ROW EXECUTE FUNCTION search_note_row();
CREATE TRIGGER search_note AFTER INSERT OR UPDATE OR DELETE ON expiries
    FOR EACH ROW EXECUTE FUNCTION search_note_row();
CREATE TRIGGER search_note AFTER INSERT OR UPDATE OR DELETE ON vectors
    FOR EACH ROW EXECUTE FUNCTION search_note_row();

SELECT count(search_note(version_pk, false)) FROM contents;
"""


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        for script in (TABLES, DERIVING, FOLLOWING):
            connection.exec_driver_sql(script, execution_options={"no_parameters": True})
