"""PostgreSQL's indexes give what the in-memory index gives."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from statistics import fmean

import pytest

from teamlore import Admin, Memory
from teamlore.search.backlog import Backlog
from teamlore.search.entries import Filter
from teamlore.search.postgres import asking, by_meaning, by_words, gather, index, scope
from teamlore.store.database import Database
from teamlore.times import to_micros
from tests.conftest import Clock
from tests.search.corpus import QUESTIONS, START, WordModel, both_indexes, fill

RECORDS = frozenset({"fact", "decision", "result", "hypothesis"})
EVERY_TYPE = RECORDS | {"message"}
MODEL = WordModel()


@pytest.fixture(scope="module")
def filled(postgres):
    """Both indexes of one workspace, a few of whose records have no vector, and filters to try."""
    with postgres.scratch():
        url, clock = postgres.new_database(), Clock()
        options = {"database_url": url, "clock": clock, "embedding_model": "none"}
        with Memory(agent="planner", **options) as planner, Memory(agent="builder", **options) as builder:
            earlier = fill([planner, builder], clock, 300)
        ((workspace, me),) = postgres.sql("SELECT workspace_id, id FROM members WHERE name = 'planner'", url)
        plain = Filter(to_micros(clock()), frozenset({me}), EVERY_TYPE)
        changes = {
            "none": {},
            "records": {"types": RECORDS},
            "some types": {"types": frozenset({"decision", "message"})},
            "administrator": {"owners": None},
            "topic": {"topic": "ops' \\ plan"},
            "project": {"project": "web"},
            "tag": {"tags": ("red",)},
            "tags": {"tags": ("grösse", "big one")},
            "no such tag": {"tags": ("blue",)},
            "author": {"author": "builder"},
            "author's id": {"author": me},
            "claimed author": {"author": "strauss"},
            "since": {"since": to_micros(START + timedelta(days=33, hours=6))},
            "between": {"since": to_micros(START), "until": to_micros(START + timedelta(days=20))},
            "as of": {"as_of": to_micros(earlier)},
        }
        with closing(Database(url)) as database:
            backlog = Backlog(database, workspace, 0, MODEL)
            backlog.embed([key for key in backlog.waiting(1, 10_000) if key % 9])
            yield database, workspace, {name: replace(plain, **change) for name, change in changes.items()}


def rounded(ranking):
    return replace(ranking, hits=[(hit.keys, pytest.approx(hit.score, abs=1e-6)) for hit in ranking.hits])


def unrounded(ranking):
    return replace(ranking, hits=[(hit.keys, hit.score) for hit in ranking.hits])


def test_a_small_workspace_gets_the_same_answers_under_every_filter(filled):
    database, workspace, filters = filled
    chance, answered = random.Random(1), set()
    with both_indexes(database, workspace, MODEL) as (in_memory, in_database):
        for name, where in filters.items():
            assert unrounded(in_database.briefing(where, 30)) == rounded(in_memory.briefing(where, 30)), name
            assert in_database.topics(where, 3) == in_memory.topics(where, 3), name
            assert in_database.unembedded(where) == in_memory.unembedded(where), name
            keys = range(700, 0, -1)
            assert in_database.admitted(keys, where) == in_memory.admitted(keys, where), name
            for query in QUESTIONS if name in ("none", "as of") else chance.sample(QUESTIONS, 3):
                for vector in (None, MODEL.embed_query(query)):
                    expected = in_memory.search(query, vector, where, 20)
                    found = in_database.search(query, vector, where, 20)
                    assert unrounded(found) == rounded(expected), (name, query, vector is None)
                    answered |= {name} if expected.hits else set()
    assert answered == set(filters) - {"no such tag"}


def test_the_plans_for_a_large_workspace_find_nearly_the_same(filled, monkeypatch):
    for module in (asking, by_meaning, by_words, gather, index, scope):
        monkeypatch.setattr(module, "READ_WHOLE", 30)
    monkeypatch.setattr(by_meaning, "SCANNED_WHOLE", 30)
    monkeypatch.setattr(by_meaning, "USUAL_DEPTH", 60)
    monkeypatch.setattr(by_words, "_COUNTED_EXACTLY", 20)
    monkeypatch.setattr("teamlore.search.pool._SEEDS", 20)
    monkeypatch.setattr(index, "_LEADING", 30)
    database, workspace, filters = filled
    chance, shares = random.Random(2), []
    with both_indexes(database, workspace, MODEL) as (in_memory, in_database):
        for name, where in filters.items():
            answers = [(each.briefing(where, 5) for each in (in_memory, in_database))]
            for query in QUESTIONS if name == "none" else chance.sample(QUESTIONS, 3):
                vector = MODEL.embed_query(query)
                answers.append([each.search(query, vector, where, 5) for each in (in_memory, in_database)])
            for expected, found in answers:
                keys = [key for hit in found.hits for key in hit.keys]
                assert in_memory.admitted(keys, where) == keys, name
                assert len(found.hits) == len(expected.hits) <= found.matched, name
                shares += [hit.keys[0] in keys for hit in expected.hits]
    assert fmean(shares) > 0.9


def test_one_history_gives_one_ranking_on_either_database(postgres, tmp_path, word_model):
    def answers(url):
        clock = Clock()
        options = {"database_url": url, "clock": clock, "background": False}
        with Memory(agent="planner", **options) as planner, Memory(agent="builder", **options) as builder:
            fill([planner, builder], clock, 100)
            with Admin(database_url=url, clock=clock) as admin:
                admin.create_workspace("other")
            with Memory(agent="planner", workspace="other", **options) as outsider:
                outsider.import_records({"text": f"cache queue {number}"} for number in range(50))
            results = [
                planner.recall(query, types=types, max_items=10)
                for query in (None, *QUESTIONS)
                for types in (None, ["message"])
            ]
        return [([(i.text, i.score) for i in r.items], r.matched, r.notes) for r in results]

    with postgres.scratch():
        found = answers(postgres.new_database())
    assert found == answers(f"sqlite:///{tmp_path / 'teamlore.db'}")
    assert sum(len(items) for items, _, _ in found) > 200
