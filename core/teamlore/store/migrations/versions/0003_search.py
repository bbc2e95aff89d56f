"""PostgreSQL's search indexes. SQLite's are in memory, so nothing changes there.

Triggers derive every row here from the portable tables, so whatever writes those need not know of these.
`teamlore.search.postgres` reads them.
"""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE EXTENSION IF NOT EXISTS vector;

-- A version that has content. Its tokens are its terms, and its marks: after a space, something to filter on.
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
    traits text COLLATE "C" NOT NULL,
    marks text[] COLLATE "C" NOT NULL,
    terms text COLLATE "C" NOT NULL
);
CREATE INDEX ix_search_entries_keys ON search_entries (workspace_id, key);
CREATE INDEX ix_search_entries_times ON search_entries (workspace_id, type, has_fact, occurred_at, key);
CREATE INDEX ix_search_entries_sure ON search_entries (workspace_id, type, has_fact, confidence, key)
    WHERE confidence IS NOT NULL;
CREATE INDEX ix_search_entries_threads ON search_entries (thread, occurred_at, record, key) WHERE messages;

-- How many entries hold a token: all, and the current ones with the sum of their lengths.
-- The tokens ' threads' and ' vectors MODEL' count those things instead.
-- A token's latest postings wait here, as a write must change this row anyway.
CREATE TABLE search_tokens (
    stored bigint NOT NULL,
    current bigint NOT NULL,
    length bigint NOT NULL,
    messages boolean NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    token text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    postings bytea NOT NULL,
    CONSTRAINT pk_search_tokens PRIMARY KEY (workspace_id, token, messages, owner)
) WITH (fillfactor = 80);

-- Its other postings, in order. A block holds all that are above the block before it, up to `highest`.
CREATE TABLE search_postings (
    messages boolean NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    token text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    highest bytea NOT NULL,
    postings bytea NOT NULL,
    CONSTRAINT pk_search_postings PRIMARY KEY (workspace_id, token, messages, owner, highest)
);
ALTER TABLE search_postings ALTER postings SET STORAGE PLAIN;

-- Null signs stand for a text that the model could not read. The vector is here again because a search
-- has this row in hand, and would otherwise look hundreds of them up.
CREATE TABLE search_vectors (
    key bigint NOT NULL,
    saying bigint NOT NULL,
    expires_at bigint,
    messages boolean NOT NULL,
    in_graph boolean NOT NULL,
    workspace_id text COLLATE "C" NOT NULL,
    model text COLLATE "C" NOT NULL,
    signs bit(640),
    embedding bytea NOT NULL,
    CONSTRAINT pk_search_vectors PRIMARY KEY (key, model)
);
CREATE INDEX ix_search_vectors_workspace ON search_vectors (workspace_id, model, (messages::int));

-- Memory is taken as the graph grows. Workers would share theirs, of which a container has little.
CREATE FUNCTION search_build_graphs() RETURNS void LANGUAGE plpgsql
SET max_parallel_maintenance_workers = 0 AS $$
BEGIN
    IF pg_size_bytes(current_setting('maintenance_work_mem')) < pg_size_bytes('1GB') THEN
        SET LOCAL maintenance_work_mem = '1GB';
    END IF;
    CREATE INDEX ix_search_vectors_records ON search_vectors USING hnsw (signs bit_hamming_ops)
        WHERE in_graph AND NOT messages;
    CREATE INDEX ix_search_vectors_messages ON search_vectors USING hnsw (signs bit_hamming_ops)
        WHERE in_graph AND messages;
END $$;
SELECT search_build_graphs();

-- The planner's samples would outlive a forget.
ALTER TABLE search_entries ALTER terms SET STATISTICS 0, ALTER marks SET STATISTICS 0,
    ALTER saying SET STATISTICS 0, ALTER topic SET STATISTICS 0, ALTER thread SET STATISTICS 0;
ALTER TABLE search_tokens ALTER token SET STATISTICS 0, ALTER postings SET STATISTICS 0;
ALTER TABLE search_postings ALTER token SET STATISTICS 0, ALTER highest SET STATISTICS 0,
    ALTER postings SET STATISTICS 0;
ALTER TABLE search_vectors ALTER signs SET STATISTICS 0, ALTER saying SET STATISTICS 0,
    ALTER embedding SET STATISTICS 0;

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

-- An entry's tokens, each with its posting. `teamlore.search.postgres.postings` names the bits.
CREATE FUNCTION search_held(entry search_entries) RETURNS TABLE (token text, posting bytea)
LANGUAGE sql IMMUTABLE AS $$
    SELECT token, int8send(
        (entry.key << 24) + (entry.is_current::int << 23) + ((entry.replaced_at IS NOT NULL)::int << 22)
        + (least(entry.length, 8191) << 9) + (is_label::int << 8) + least(times, 255)
    ) FROM (
        SELECT ltrim(term, '@') AS token, bool_or(ascii(term) = ascii('@')) AS is_label,
            count(*) FILTER (WHERE ascii(term) <> ascii('@')) AS times
        FROM unnest(string_to_array(entry.terms, ' ')) term WHERE ascii(term) NOT IN (0, ascii('!'))
        GROUP BY 1
        UNION ALL
        SELECT unnest(entry.marks), false, 1
    ) held
$$;

CREATE FUNCTION search_each(postings bytea) RETURNS SETOF bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT substr(postings, generate_series(1, length(postings), 8), 8)
$$;

-- Moves one token's loose postings into its blocks. One that is there already is taken out instead.
CREATE FUNCTION search_settle(loose search_tokens) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    last bytea := coalesce((
        SELECT highest FROM search_postings
        WHERE (workspace_id, token, messages, owner)
            = (loose.workspace_id, loose.token, loose.messages, loose.owner)
        ORDER BY highest DESC LIMIT 1
    ), '');
    sorted bytea;
BEGIN
    -- Most often they are all new, and fit behind the last.
    IF length(loose.postings) < 240 * 8 THEN
        SELECT string_agg(posting, '' ORDER BY posting) INTO sorted FROM search_each(loose.postings) posting
        HAVING bool_and(posting > last) AND count(DISTINCT posting) = count(*);
        UPDATE search_postings SET postings = postings || sorted, highest = substr(sorted, length(sorted) - 7)
        WHERE (workspace_id, token, messages, owner, highest)
            = (loose.workspace_id, loose.token, loose.messages, loose.owner, last)
            AND length(postings) + length(sorted) <= 240 * 8;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;
    WITH placed AS (
        SELECT posting, CASE WHEN posting >= last THEN last ELSE (
            SELECT highest FROM search_postings
            WHERE (workspace_id, token, messages, owner)
                = (loose.workspace_id, loose.token, loose.messages, loose.owner) AND highest >= posting
            ORDER BY highest LIMIT 1
        ) END AS block
        FROM search_each(loose.postings) posting
    ), opened AS (
        DELETE FROM search_postings
        WHERE (workspace_id, token, messages, owner)
            = (loose.workspace_id, loose.token, loose.messages, loose.owner)
            AND highest = ANY(ARRAY(SELECT DISTINCT block FROM placed))
        RETURNING highest, postings
    ), kept AS (
        SELECT block, posting, (row_number() OVER (PARTITION BY block ORDER BY posting) - 1) / 240 AS part
        FROM (
            SELECT posting, block FROM placed
            UNION ALL
            SELECT posting, highest FROM opened, search_each(postings) posting
        ) all_of_them
        GROUP BY block, posting HAVING count(*) % 2 = 1
    )
    INSERT INTO search_postings
    SELECT loose.messages, loose.workspace_id, loose.token, loose.owner,
        substr(postings, length(postings) - 7), postings
    FROM (SELECT string_agg(posting, '' ORDER BY posting) AS postings FROM kept GROUP BY block, part) blocks;
END $$;

-- Adds the changes to the counts and the postings, and takes out the tokens that nothing holds any more.
CREATE FUNCTION search_count(changes search_tokens[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    room CONSTANT integer := 32 * 8;
    emptied tid[];
    cleared tid[];
    loose search_tokens[];
    threads search_tokens[];
BEGIN
    WITH summed AS (
        SELECT sum(stored) AS stored, sum(current) AS current, sum(length) AS length,
            messages, workspace_id, token, owner, string_agg(postings, '') AS postings,
            min(stored) < 0 OR sum(length(postings)) > room AS settles
        FROM unnest(changes) GROUP BY workspace_id, token, messages, owner
    ), counted AS (
        INSERT INTO search_tokens AS t
        SELECT stored, current, length, messages, workspace_id, token, owner,
            CASE WHEN settles THEN '' ELSE postings END
        FROM summed
        ON CONFLICT ON CONSTRAINT pk_search_tokens DO UPDATE
        SET stored = t.stored + excluded.stored, current = t.current + excluded.current,
            length = t.length + excluded.length, postings = t.postings || excluded.postings
        RETURNING t.ctid AS place, t.*
    ), settling AS (
        SELECT max(place) AS place, messages, workspace_id, token, owner, string_agg(postings, '') AS postings
        FROM (
            SELECT place, messages, workspace_id, token, owner, postings, length(postings) > room AS settles
            FROM counted WHERE postings <> ''
            UNION ALL
            SELECT NULL, messages, workspace_id, token, owner, postings, true
            FROM summed WHERE settles AND postings <> ''
        ) old_and_new
        GROUP BY workspace_id, token, messages, owner HAVING bool_or(settles)
    ), both_ends AS (
        SELECT workspace_id, token, current AS after, 0 AS change FROM counted
        WHERE owner = '' AND starts_with(token, ' thread ')
        UNION ALL
        SELECT workspace_id, token, 0, current FROM summed WHERE owner = '' AND starts_with(token, ' thread ')
    ), begun AS (
        SELECT workspace_id, (sum(after) > 0)::int - (sum(after) > sum(change))::int AS number
        FROM both_ends GROUP BY workspace_id, token
    )
    SELECT ARRAY(SELECT place FROM counted WHERE stored = 0),
        ARRAY(SELECT place FROM settling WHERE place IS NOT NULL),
        ARRAY(SELECT (0, 0, 0, messages, workspace_id, token, owner, postings)::search_tokens FROM settling),
        ARRAY(
            SELECT (number, number, 0, true, workspace_id, ' threads', '', '')::search_tokens
            FROM begun WHERE number <> 0
        )
    INTO emptied, cleared, loose, threads;
    IF emptied <> '{}' THEN
        DELETE FROM search_tokens WHERE ctid = ANY(emptied);
    END IF;
    IF loose <> '{}' THEN
        UPDATE search_tokens SET postings = '' WHERE ctid = ANY(cleared);
        PERFORM search_settle(one) FROM unnest(loose) one;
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
            messages, workspace_id, token, owner, string_agg(posting, '')
        )::search_tokens
        FROM old, search_held(old)
        GROUP BY workspace_id, token, messages, owner
    ) INTO gone;

    -- OFFSET 0 keeps each step a look-up by key, whatever the planner believes about the tables.
    WITH new AS (
        INSERT INTO search_entries
        SELECT c.version_pk, v.record_pk, ('x' || left(encode(c.duplicate_key, 'hex'), 15))::bit(60)::bigint,
            d.topic, d.thread, search_number(v.author_id), c.occurred_at, v.stored_at, t.length,
            d.messages, c.slot IS NOT NULL, d.is_current, c.workspace_id, c.type, d.owner,
            v.replaced_at, c.expires_at, c.confidence, t.traits,
            array_remove(ARRAY[
                ' all', ' type ' || c.type, ' topic ' || d.topic,
                coalesce(' project ' || search_number(c.project_key), ' global'),
                ' author ' || v.author_id,
                coalesce(' claimed ' || nullif(c.claimed_author, ''), ' speaker ' || v.author_id),
                ' day ' || d.day, ' days ' || (d.day >> 4),
                CASE WHEN d.messages THEN ' thread ' || d.thread END,
                CASE WHEN d.owner <> '' THEN ' private' END, ' owner ' || nullif(d.owner, ''),
                CASE WHEN NOT d.is_current THEN ' past' END
            ], NULL) || ARRAY(SELECT DISTINCT ' tag ' || tag FROM json_array_elements_text(c.tags::json) tag),
            c.terms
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
                SELECT coalesce(string_agg(term, '') FILTER (WHERE ascii(term) = ascii('!')), '') AS traits,
                    count(*) FILTER (WHERE left(term, 1) NOT IN ('', '~', '@', '!')) AS length
                FROM unnest(string_to_array(c.terms COLLATE "C", ' ')) term
            ) t
        RETURNING *
    )
    SELECT ARRAY(
        SELECT (
            count(*), sum(is_current::int), sum(is_current::int * length),
            messages, workspace_id, token, owner, string_agg(posting, '')
        )::search_tokens
        FROM new, search_held(new)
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
    SELECT ARRAY(SELECT (-1, 0, 0, false, workspace_id, ' vectors ' || model, '', '')::search_tokens FROM old)
    INTO gone;
    WITH new AS (
        INSERT INTO search_vectors
        SELECT changed, e.saying, e.expires_at, e.messages, e.is_current AND e.owner = '',
            e.workspace_id, v.model, search_signs(e.workspace_id, v.model, v.embedding), v.embedding
        FROM unnest(keys) changed,
            LATERAL (SELECT * FROM vectors WHERE version_pk = changed OFFSET 0) v,
            LATERAL (SELECT * FROM search_entries WHERE key = v.version_pk OFFSET 0) e
        RETURNING *
    )
    SELECT ARRAY(SELECT (1, 0, 0, false, workspace_id, ' vectors ' || model, '', '')::search_tokens FROM new)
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
    is_bulk boolean := false;
BEGIN
    -- A graph is built several times faster than it is added to. Building it locks the table against
    -- readers, so that is done only when many vectors come into a store that has none, as in a move.
    IF NOT EXISTS (SELECT FROM search_vectors) THEN
        is_bulk := EXISTS (SELECT FROM vectors OFFSET 2000)
            AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = 'search_vectors'::regclass), 'USAGE');
    END IF;
    IF is_bulk THEN
        DROP INDEX IF EXISTS ix_search_vectors_records, ix_search_vectors_messages;
    END IF;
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
    IF is_bulk THEN
        PERFORM search_build_graphs();
    END IF;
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
