"""What only the index in PostgreSQL could get wrong."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from teamlore.errors import ErrorCode
from teamlore.search import service
from teamlore.search.backlog import Backlog
from teamlore.search.entries import Filter
from teamlore.search.postgres import asking, by_meaning, by_words, gather, index, scope, unembedded
from teamlore.search.postgres.index import DatabaseIndex
from teamlore.search.ranker import load_weights
from teamlore.search.vectors import quantise
from teamlore.store.copying import replace_rows
from teamlore.store.database import Database
from teamlore.times import to_micros
from tests.search.corpus import QUESTIONS, WORDS, WordModel, both_indexes, fill, some_records

pytestmark = pytest.mark.usefixtures("on_postgres")

# Where a token's postings lie depends on the order of writing, so they are compared one by one.
DERIVED = (
    "search_entries",
    "(SELECT workspace_id, token, messages, owner, stored, current, length FROM search_tokens)",
    """(SELECT workspace_id, token, messages, owner, substr(postings, place, 8) FROM (
        SELECT workspace_id, token, messages, owner, postings FROM search_tokens
        UNION ALL SELECT workspace_id, token, messages, owner, postings FROM search_postings
    ) both_tables, generate_series(1, length(postings), 8) place)""",
    "search_vectors",
    "search_changes",
)


@pytest.fixture
def sql(postgres, on_postgres):
    return lambda statement: postgres.sql(statement, on_postgres)


@pytest.fixture
def as_if_large(monkeypatch):
    """The plans for more than 5,000 entries serve from 20 on."""
    for module in (asking, by_meaning, by_words, gather, index, scope, unembedded):
        monkeypatch.setattr(module, "READ_WHOLE", 20)
    monkeypatch.setattr(by_meaning, "SCANNED_WHOLE", 20)
    monkeypatch.setattr(by_meaning, "USUAL_DEPTH", 40)
    monkeypatch.setattr(by_words, "_COUNTED_EXACTLY", 10)
    monkeypatch.setattr("teamlore.search.pool._SEEDS", 10)


def derived(postgres, url):
    return {table: sorted(postgres.sql(f"SELECT t::text FROM {table} t", url)) for table in DERIVED}


def test_what_many_writes_left_is_what_a_copy_derives_afresh(
    postgres, on_postgres, database, word_model, planner, builder, clock
):
    fill([planner, builder], clock, 30)
    planner.reindex()
    private = planner.add("Mine for now", type="message", topic="alone", scope="private").record_id
    planner.reindex()
    planner.add("Ours", corrects_record_id=private, expected_version=1, scope="workspace")
    planner.forget(topic="été")
    kept = derived(postgres, on_postgres)

    url = postgres.new_database()
    with closing(Database(url)) as copy:
        for _ in ("into an empty store", "over the same keys"):
            with database.read() as source, copy.write() as (target, _):
                replace_rows(source, target)
            assert derived(postgres, url) == kept
    assert [bool(rows) for rows in kept.values()] == [True, True, True, True, False]


def test_postings_in_many_blocks_follow_corrections_and_forgets_anywhere_among_them(
    postgres, on_postgres, sql, database, planner
):
    chance, ids = random.Random(1), []
    for size in (500, 20, 20, 1, 300, 20):
        rows = [{"text": f"cache {len(ids) + number}", "tags": ["red"]} for number in range(size)]
        ids += planner.import_records(rows).record_ids
    # The first and last of a block, the newest, which are in none yet, and any others.
    for place in {0, 239, 240, 479, len(ids) - 1, *chance.sample(range(len(ids)), 20)}:
        scope = chance.choice(["private", "workspace"])
        planner.add("cache, warmer", corrects_record_id=ids[place], expected_version=1, scope=scope)
        if place % 2:
            planner.forget(ids[place])

    url = postgres.new_database()
    with closing(Database(url)) as copy, database.read() as source, copy.write() as (target, _):
        replace_rows(source, target)

    assert derived(postgres, url) == derived(postgres, on_postgres)
    blocks = [
        size for (size,) in sql("SELECT length(postings) / 8 FROM search_postings WHERE token = 'cach'")
    ]
    assert len(blocks) > 3
    assert max(blocks) <= 240
    planner.forget(topic="general")
    assert sql("SELECT FROM search_postings UNION ALL SELECT FROM search_tokens") == []


def test_matches_whose_rows_are_not_read_are_counted_within_the_filter(as_if_large, planner, builder, clock):
    def cached(count, **fields):
        return [{"text": f"cache {fields} {number}", **fields} for number in range(count)]

    ids = planner.import_records(cached(300, topic="a") + cached(250, topic="b")).record_ids
    planner.import_records(cached(40, topic="a", expires_at=clock() + timedelta(hours=1)))
    builder.import_records(cached(30, topic="a", scope="private"))
    planner.add("Something else", corrects_record_id=ids[0], expected_version=1)
    clock.advance(hours=2)

    assert [planner.recall("cache", topic=topic).matched for topic in (None, "a")] == [549, 299]
    assert builder.recall("cache", topic="a").matched == 329


def test_many_vectors_that_come_into_a_store_with_none_get_new_graphs_and_later_ones_join_those(sql, planner):
    def graphs():
        return sql(
            "SELECT indexrelid FROM pg_index WHERE pg_get_indexdef(indexrelid) ~ 'hnsw' AND indisvalid"
        )

    for start in (0, 1000, 2000):
        planner.import_records({"text": f"note {start + number}"} for number in range(700))
    embed = "INSERT INTO vectors SELECT version_pk, '{}', workspace_id, 1, sha256(salt) FROM contents"
    empty = graphs()

    sql(embed.format("first"))
    built = graphs()
    sql(embed.format("second"))

    assert len({*empty, *built}) == 4
    assert graphs() == built
    assert sql("SELECT count(*) FROM search_vectors WHERE in_graph") == [(4200,)]


def test_forgetting_and_deleting_leave_no_token_or_vector(sql, word_model, planner, admin, memory_of):
    planner.add("An ordinary note")
    planner.reindex()
    before = [sorted(sql(f"SELECT t::text FROM {table} t")) for table in DERIVED]
    secret = planner.add("xylophone xylophone", tags=["xylophones"], type="message", topic="xylo").record_id
    planner.add("xylophone again", corrects_record_id=secret, expected_version=1)
    admin.create_workspace("other")
    memory_of("planner", workspace="other").add("xylophone elsewhere")
    assert planner.recall("xylophone", types=["message"]).items
    assert memory_of("planner", workspace="other").recall("xylophone").items
    sql("ANALYZE")

    planner.forget(secret)
    admin.delete_workspace("other")

    assert [sorted(sql(f"SELECT t::text FROM {table} t")) for table in DERIVED] == before
    sampled = sql("SELECT s::text FROM pg_stats s WHERE tablename LIKE '%search%'")
    assert sampled
    assert "xylo" not in str(sampled)


@pytest.mark.parametrize("large", [False, True])
def test_private_records_and_other_workspaces_change_no_answer(
    request, large, word_model, planner, builder, admin, memory_of
):
    def answers():
        results = [
            planner.recall(query, types=types, max_items=5)
            for query in (None, *QUESTIONS[::3])
            for types in (None, ["message"])
        ]
        return [(result.items, result.matched, result.notes) for result in results]

    if large:
        request.getfixturevalue("as_if_large")
    planner.import_records(some_records(random.Random(1), 80))
    before = answers()
    builder.import_records({**record, "scope": "private"} for record in some_records(random.Random(2), 80))
    admin.create_workspace("other")
    memory_of("builder", workspace="other").import_records(some_records(random.Random(3), 80))

    assert answers() == before
    assert sum(len(items) for items, _, _ in before) > 40


def test_neither_a_small_workspace_nor_a_narrow_filter_is_starved_by_nearer_vectors(
    on_postgres, sql, database, as_if_large, admin, memory_of, clock
):
    """Only meaning finds these records, and all of the crowd is nearer to the question than they are."""
    chance = np.random.default_rng(1)
    question = chance.normal(size=700)

    def write(workspace, topic, count, distance, **fields):
        with database.read() as connection:
            newest = connection.exec_driver_sql("SELECT coalesce(max(pk), 0) FROM versions").scalar()
        memory = memory_of("planner", workspace=workspace)
        memory.import_records({"text": f"{topic} {n}", "topic": topic, **fields} for n in range(count))
        keys = [row[0] for row in sql(f"SELECT pk FROM versions WHERE pk > {newest}")]
        made = (quantise(question + distance * chance.normal(size=700)).tobytes().hex() for _ in keys)
        rows = ", ".join(
            f"({key}, 'm', '{ids[workspace]}', 1, '\\x{vector}')"
            for key, vector in zip(keys, made, strict=True)
        )
        sql(f"INSERT INTO vectors VALUES {rows}")
        return set(keys)

    def found(workspace, **narrowed):
        where = Filter(to_micros(clock()), None, frozenset({"fact"}), **narrowed)
        with database.read() as connection:
            searched = DatabaseIndex(connection, ids[workspace], load_weights(None), "m")
            return {hit.keys[0] for hit in searched.search("unsaid", question, where, 10).hits}

    ids = {name: admin.create_workspace(name).workspace_id for name in ("huge", "small", "tiny")}
    crowd = write("huge", "crowd", 400, 0.3)
    rare, few = write("huge", "rare", 30, 1), write("huge", "few", 10, 1)
    small, tiny = write("small", "small", 30, 1), write("tiny", "tiny", 10, 1)
    # Stands for a graph so large that a scan gives up.
    sql(f"ALTER DATABASE {on_postgres.rpartition('/')[2]} SET hnsw.max_scan_tuples = 50")
    database.close()

    signs = f"search_signs('{ids['huge']}', 'm', '\\x{quantise(question).tobytes().hex()}')"
    with database.read() as connection:
        connection.exec_driver_sql("SET LOCAL enable_sort = off")
        for keys in (rare, small):
            naive = f"""SELECT key FROM search_vectors WHERE in_graph AND NOT messages
                AND key + 0 IN {tuple(keys)} ORDER BY signs <~> {signs} LIMIT 10"""
            assert connection.exec_driver_sql(naive).all() == []

    assert (found("tiny"), found("huge", topic="few")) == (tiny, few)
    for keys, among in ((found("small"), small), (found("huge", topic="rare"), rare), (found("huge"), crowd)):
        assert len(keys) == 10
        assert keys <= among

    own = write("huge", "own", 1, 0, scope="private")
    assert own < found("huge")


def test_old_records_with_a_rarer_word_outlast_many_newer_ones_with_a_common_word(as_if_large, planner):
    planner.import_records({"text": f"gateway timeout {'x' * number}"} for number in range(1, 4))
    planner.import_records({"text": f"timeout of job{number}"} for number in range(200))

    found = [item.text for item in planner.recall("gateway timeout", max_items=5).items]

    assert [text.startswith("gateway") for text in found[:3]] == [True] * 3


def test_copies_crowd_nothing_out_of_a_large_workspace(
    as_if_large, database, word_model, planner, admin, clock
):
    planner.add("the cache is rather warm today")
    planner.import_records({"text": "cache", "topic": f"t{number}"} for number in range(150))
    planner.reindex()
    where = Filter(to_micros(clock()), None, frozenset({"fact"}))

    with both_indexes(database, admin.workspaces()[0].workspace_id, word_model) as (_, in_database):
        by_words_alone = in_database.search("cache", None, where, 5)
        in_past = in_database.search("cache", None, replace(where, as_of=where.now), 5)

    assert [len(hit.keys) for hit in by_words_alone.hits] == [150, 1]
    assert in_past == by_words_alone


def test_a_pasted_page_finds_its_record_in_a_large_workspace(as_if_large, planner):
    page = " ".join(WORDS + [f"extra{number}" for number in range(100)])
    planner.add(page)
    planner.import_records(some_records(random.Random(1), 80))

    assert planner.recall(page).items[0].text == page


def test_a_large_backlog_is_counted_only_so_far(as_if_large, word_model, memory_of, monkeypatch):
    monkeypatch.setattr(service, "_SMALL_BACKLOG", 0)
    memory = memory_of(background=False)
    memory.import_records({"text": f"cache {number}", "topic": f"t{number % 10}"} for number in range(30))

    assert "words only: 20 or more." in memory.recall("cache").notes[0]
    assert "words only: 3." in memory.recall("cache", topic="t1").notes[0]


def test_vectors_that_another_model_pruned_are_made_again(database, planner, admin):
    planner.import_records({"text": f"note {number}"} for number in range(9))
    workspace = admin.workspaces()[0].workspace_id
    old, new = (Backlog(database, workspace, 0, WordModel(dimensions)) for dimensions in (8, 1536))
    first = old.waiting(1, 4)
    while keys := old.waiting(1, 4):
        old.embed(keys)
    assert new.embed(new.waiting(1, 99)) == 9

    new.drop_other_models()

    assert (old.waiting(2, 4), new.waiting(2, 4)) == (first, [])


@pytest.mark.parametrize("name", ["%", "_", "a\\", "it's", "'a' | b:*", "\U0010ffff"])
def test_no_name_is_syntax(planner, name):
    planner.import_records([{"text": "cache", "tags": ["plain"], "claimed_author": "plain"}])
    for narrowed in ({"author": name}, {"tags": [name]}, {"topic": name}):
        assert planner.recall(f"cache {name}", **narrowed).items == []
    planner.import_records([{"text": "cache too", "tags": [name], "claimed_author": name, "topic": name}])
    found = planner.recall(f"cache {name}", author=name, tags=[name], topic=name)
    assert [item.text for item in found.items] == ["cache too"]


def test_a_connection_lost_in_the_middle_of_a_search_is_a_clean_error(sql, planner, monkeypatch, refusal):
    planner.add("The cache is warm")

    def cut(*arguments):
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        return gather.gather(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(index, "gather", cut)
        assert refusal(planner.recall, "cache").code == ErrorCode.UNAVAILABLE
    assert planner.recall("cache").matched == 1


def test_a_version_with_very_many_longer_forms_is_answered(planner):
    addresses = [f"10.0.{n // 250}.{n % 250}" for n in range(20_000)]
    planner.import_records({"text": " ".join(addresses[n : n + 1000])} for n in range(0, 20_000, 1000))

    assert planner.recall("10.0").matched == 20


def test_an_author_who_claims_its_own_name_is_counted_once(as_if_large, planner):
    planner.import_records({"text": f"cache {n}", "claimed_author": "planner"} for n in range(30))

    assert planner.recall(author="planner").matched == 30
