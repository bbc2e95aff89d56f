from dataclasses import replace

import numpy as np
import pytest

from teamlore.search.arrays import leading


@pytest.mark.parametrize(
    ("inside", "outside", "where"),
    [
        ({"topic": "a"}, {"topic": "b"}, {"topic": "a"}),
        ({"project": "a"}, {"project": "b"}, {"project": "a"}),
        ({}, {"project": "b"}, {"project": "a"}),
        ({"tags": ("a", "b")}, {"tags": ("a",)}, {"tags": ("a", "b")}),
        ({"author": "bo"}, {}, {"author": "bo"}),
        ({"author": "bo"}, {}, {"author": "id-bo"}),
        ({"claimed_author": "bo"}, {}, {"author": "bo"}),
        ({"occurred_at": 5}, {"occurred_at": 4}, {"since": 5}),
        ({"occurred_at": 5}, {"occurred_at": 6}, {"until": 5}),
        ({"type": "decision"}, {}, {"types": ["decision"]}),
        ({"owner": "me"}, {"owner": "you"}, {"owners": frozenset({"me"})}),
        ({"owner": "you"}, {"replaced_at": 1}, {"owners": None}),
        ({"expires_at": 6}, {"expires_at": 5}, {"now": 5}),
        ({"stored_at": 5, "replaced_at": 6, "expires_at": 6}, {"stored_at": 6}, {"as_of": 5}),
        ({"stored_at": 1}, {"stored_at": 1, "replaced_at": 5}, {"as_of": 5}),
    ],
)
def test_every_call_obeys_the_filter(plain, inside, outside, where):
    key = plain.add("cache inside", **inside).key
    other = plain.add("cache outside", **outside).key
    only = plain.where(**where)
    assert plain.found("cache", **where) == ["cache inside"]
    assert plain.read(plain.index.briefing(only, 10)) == ["cache inside"]
    assert plain.index.admitted([other, key, 99], only) == [key]
    assert plain.index.topics(only, 10) == [key]
    assert plain.index.unembedded(only) == 1


def test_an_entry_can_be_replaced_shared_and_dropped(plain):
    entry = plain.add("The cache is warm", owner="you")
    assert plain.found("cache") == []
    plain.index.put([replace(entry, owner=None)])
    assert plain.found("cache") == ["The cache is warm"]
    plain.index.put([replace(entry, owner=None, replaced_at=plain.now + 1)])
    assert plain.found("cache") == []
    assert plain.found("cache", as_of=plain.now) == ["The cache is warm"]
    plain.index.drop([entry.key, 99])
    plain.index.set_vectors([entry.key], [b"\x01\x02"])
    assert plain.found("cache", as_of=plain.now) == []


def test_a_dropped_key_can_be_used_again(plain):
    plain.index.drop([plain.add("The cache is warm").key])
    plain.index.put([plain.entry(1, "The queue is long")[0]])
    assert (plain.search("cache").matched, plain.search("queue").matched) == (0, 1)


def test_copies_make_one_hit_and_crowd_nothing_out(plain):
    plain.add("The cache is rather warm today")
    copies = [plain.entry(key, "cache", duplicate_key=b"same")[0] for key in range(2, 1002)]
    plain.index.put(copies[::-1])
    ranking = plain.search("cache")
    assert [hit.keys for hit in ranking.hits] == [tuple(range(2, 1002)), (1,)]
    assert ranking.matched == 2


def test_a_briefing_leads_with_decisions_then_named_facts(plain):
    plain.add("old decision", type="decision", occurred_at=0, confidence=0.0)
    plain.add("new decision", type="decision")
    plain.add("agreed", duplicate_key=b"a", occurred_at=plain.now - plain.day)
    plain.add("agreed", duplicate_key=b"a", occurred_at=plain.now - plain.day, author="bo")
    plain.add("repeated", "repeated", duplicate_key=b"r")
    plain.add("unsure", confidence=0.2)
    plain.add("named", fact=("a", "b"), occurred_at=0)
    plain.add("hello", type="message")
    ranking = plain.index.briefing(plain.where(), 10)
    assert plain.read(ranking) == ["new decision", "old decision", "named", "agreed", "repeated", "unsure"]
    assert (ranking.matched, ranking.matching_messages) == (6, 1)


def test_a_briefing_of_messages_starts_from_the_latest(plain):
    plain.add("second", "third", type="message")
    plain.add("first", type="message", occurred_at=0, confidence=1.0)
    assert plain.read(plain.index.briefing(plain.where(types=["message"]), 2)) == ["third", "second"]


def test_topics_come_biggest_first(plain):
    big = plain.add("a", "b", "c", topic="big")
    middle = plain.add("a", "b", topic="middle")
    plain.add("a", topic="small")
    assert plain.index.topics(plain.where(), 2) == [big.key, middle.key]


def test_an_empty_index_answers(plain):
    assert plain.search("cache").hits == plain.index.briefing(plain.where(), 5).hits == []
    assert plain.index.topics(plain.where(), 5) == []


@pytest.mark.parametrize("size", [0, 50, 5_000, 60_000])
@pytest.mark.parametrize("shape", ["spread", "few levels", "mostly zero", "best on the stride", "rising"])
def test_the_leading_scores_hold_the_best_and_all_their_equals(size, shape):
    chance = np.random.default_rng(size)
    scores = {
        "spread": chance.random(size),
        "few levels": chance.integers(0, 4, size).astype(np.uint8),
        "mostly zero": chance.random(size) * (chance.random(size) < 0.001),
        "best on the stride": chance.random(size) + 5 * (np.arange(size) % 31 == 0),
        "rising": np.arange(size),
    }[shape]
    bar = min(sorted(scores[scores > 0])[-100:], default=1)

    found = leading(scores, 100)

    assert set(np.flatnonzero(scores >= bar)) <= set(found)
    assert (scores[found] > 0).all()
