"""Answers depend on what the caller may see and on nothing else, down to the last bit of a score."""

import random
from dataclasses import replace

import numpy as np
import pytest

from teamlore.search.vectors import quantise
from teamlore.store.ids import digest

WORDS = [
    "cache",
    "caches",
    "cachet",
    "queue",
    "deploy",
    "deployment",
    "RFC-42",
    "8080",
    "I",
    "缓存",
    "bo",
    "why?",
]
WORDS += [f"w{number}x" for number in range(40)]
TYPES = [["fact", "decision"], ["message"], ["fact", "decision", "message"]]
# The larger store is past the sizes at which candidates are cut and vectors are scanned by their signs.
CASES = [(seed, 12) for seed in range(12)] + [(seed, 2500) for seed in range(2)]


def make_entries(shelf, chance, count):
    entries, vectors = [], {}
    for key in range(count):
        text = " ".join(chance.choices(WORDS, k=chance.randint(1, 8)))
        entry, _ = shelf.entry(
            key,
            text,
            type=chance.choice(["fact", "decision", "message", "message"]),
            topic=chance.choice(["queue", "b", "c"]),
            author=chance.choice(["ada", "bo", "cy"]),
            owner=chance.choice([None, None, "me", "you"]),
            occurred_at=shelf.now - chance.randrange(5) * shelf.day,
            duplicate_key=chance.choice([None, digest(text)]),
        )
        entries.append(entry)
        if chance.random() < 0.8:
            vectors[key] = quantise(direction(chance)).tobytes()
    return entries, vectors


def direction(chance):
    return np.array([chance.gauss(0.5, 1) for _ in range(24)], np.float32)


def fill(shelf, entries, vectors):
    shelf.index.put(entries)
    shelf.index.set_vectors(list(vectors), list(vectors.values()))
    return shelf


def answers(shelf):
    chance, found = random.Random(0), []
    for types in TYPES:
        where = shelf.where(types=types, owners=frozenset({"me"}))
        found += [
            shelf.index.briefing(where, 20),
            shelf.index.topics(where, 2),
            shelf.index.unembedded(where),
        ]
        for query in ("cache", "when did bo deploy the queue", "RFC-42 yesterday", "缓存 w1x", "nothing"):
            found += [shelf.index.search(query, vector, where, 30) for vector in (None, direction(chance))]
    assert any(getattr(answer, "hits", None) for answer in found[3:13] + found[16:26])
    return found


@pytest.mark.parametrize(("seed", "count"), CASES)
def test_what_the_caller_may_not_see_changes_nothing(new_shelf, seed, count):
    entries, vectors = make_entries(new_shelf(), random.Random(seed), count)
    visible = [entry for entry in entries if entry.owner != "you"]
    assert answers(fill(new_shelf(), entries, vectors)) == answers(fill(new_shelf(), visible, vectors))


@pytest.mark.parametrize(("seed", "count"), CASES)
def test_dropped_replaced_and_expired_entries_change_nothing(new_shelf, seed, count):
    entries, vectors = make_entries(new_shelf(), random.Random(seed), count)
    entries[6::9] = [replace(entry, expires_at=1) for entry in entries[6::9]]
    shelf = fill(new_shelf(), entries, vectors)
    shelf.index.drop([entry.key for entry in entries[0::9]])
    shelf.index.put([replace(entry, replaced_at=1) for entry in entries[3::9]])
    kept = [entry for entry in entries if entry.key % 3]
    assert answers(shelf) == answers(fill(new_shelf(), kept, vectors))


@pytest.mark.parametrize(("seed", "count"), CASES)
def test_the_order_of_arrival_changes_nothing(new_shelf, seed, count):
    chance = random.Random(seed)
    entries, vectors = make_entries(new_shelf(), chance, count)
    shelf, waiting = new_shelf(), chance.sample(entries, count)
    while waiting:
        size = chance.choice([1, 1, 1, 2, 3, count // 5])
        batch, waiting = waiting[:size], waiting[size:]
        fill(shelf, batch, {entry.key: vectors[entry.key] for entry in batch if entry.key in vectors})
    assert answers(shelf) == answers(fill(new_shelf(), entries, vectors))


def test_ones_own_private_entries_are_not_in_the_statistics(plain):
    plain.add("The cache is warm", "The queue is long")
    mine = {"owners": frozenset({"me"})}
    before = plain.search("warm cache or queue", **mine).hits
    plain.add(*["queue and other long matters of little interest"] * 5, owner="me")
    assert plain.search("warm cache or queue", **mine).hits[:2] == before


def test_a_store_of_only_private_entries_works(shelf):
    shelf.add("The cache is warm", "The cache timeout is short", "Lunch is at noon", owner="me")
    found = shelf.found("cache timeout", owners=frozenset({"me"}))
    assert found == ["The cache timeout is short", "The cache is warm"]
