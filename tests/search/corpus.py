"""A seeded workspace with everything that a filter can ask about, and a model that costs nothing."""

import random
import zlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy import select

from teamlore.search.follower import Follower
from teamlore.search.postgres.index import DatabaseIndex
from teamlore.search.ranker import load_weights
from teamlore.search.vectors import quantise
from teamlore.store.tables import workspaces

START = datetime(2026, 1, 20, tzinfo=UTC)
WORDS = ["cache", "caches", "cachet", "queue", "deploy", "deployment", "auth", "authentication", "the", "I"]
WORDS += [
    "RFC-42",
    "8080",
    "3.11",
    "3.11.4",
    "9fceb02",
    "9fceb02d0ae5",
    "缓存",
    "why?",
    "Ann",
    "it's",
    "a\\b",
]
WORDS += [f"w{number}x" for number in range(60)]
QUESTIONS = [
    *(
        "cache",
        "the",
        "auth w1x",
        "RFC-42 queue",
        "3.11",
        "9fceb02d",
        "缓存 w2x",
        "port 9090 cache",
        "a\\b it's",
    ),
    *("when did Ann deploy the queue", "what did planner decide about w3x", "latest deployment", "nothing"),
    *("cache in February", "w4x on 25 January 2026", "what did Strauß say of w5x", "decisions"),
]


class WordModel:
    """Stands in for an embedding model: a text's vector is the sum of a random one for each word."""

    def __init__(self, dimensions=48):
        self.identity, self._dimensions = f"words-{dimensions}", dimensions

    def reads(self, text):
        return "缓存" not in text

    def embed_query(self, text):
        vector = np.zeros(self._dimensions, np.float32)
        for word in text.lower().split():
            vector += np.random.default_rng(zlib.crc32(word.encode())).normal(size=self._dimensions)
        return vector / max(np.linalg.norm(vector), 1e-9)

    def embed_documents(self, texts):
        return [quantise(self.embed_query(text)).tobytes() for text in texts]


def some_records(chance, count):
    for _ in range(count):
        record = {
            "text": " ".join(chance.choices(WORDS, k=chance.randint(1, 9))),
            "type": chance.choice(["fact", "decision", "result", "message", "message", "message"]),
            "topic": chance.choice(["Queue", "general", "Ops' \\ plan", "été"]),
            "project": chance.choice([None, None, "web", "app"]),
            "tags": chance.sample(["Red", "red", "ＲＥＤ", "Größe", "big  one"], chance.randint(0, 2)),
            "scope": chance.choice(["workspace"] * 4 + ["private"]),
            "confidence": chance.choice([None, None, 0.25, 0.9]),
            "occurred_at": START + timedelta(hours=6 * chance.randrange(160)),
            "claimed_author": chance.choice([None, "Ann Lee", "ANN LEE", "Strauß"]),
        }
        if chance.random() < 0.1:
            record |= {"text": chance.choice(["cache queue", "deploy RFC-42"]), "project": None}
        if record["type"] == "fact" and chance.random() < 0.3:
            record |= {"fact_key": f"w{chance.randrange(9)}x.port", "fact_value": chance.choice("ab")}
        yield record


def fill(writers, clock, count):
    """Gives a moment from before the corrections, forgets and expiries."""
    chance = random.Random(5)
    for writer in writers:
        writer.import_records(some_records(chance, count))
    added = []
    for number in range(24):
        writer = writers[number % len(writers)]
        fields = {
            "scope": chance.choice(["workspace", "private"]),
            "type": chance.choice(["fact", "message"]),
        }
        expiry = clock.now + timedelta(hours=1) if number % 4 == 3 else None
        added.append((writer, writer.add(f"cache w{number}x", expires_at=expiry, **fields).record_id))
    earlier = clock()
    for number, (writer, id) in enumerate(added):
        if number % 4 < 2:
            scope = chance.choice(["workspace", "private"])
            writer.add(f"queue w{number}x", corrects_record_id=id, expected_version=1, scope=scope)
        elif number % 8 == 2:
            writer.forget(id)
    clock.advance(hours=2)
    writers[0].add("deploy")
    return earlier


@contextmanager
def both_indexes(database, workspace_id, model):
    """The in-memory index and PostgreSQL's, of the same rows."""
    with database.read() as connection:
        row = connection.execute(select(workspaces).where(workspaces.c.id == workspace_id)).one()
        follower = Follower(workspace_id, row.epoch, load_weights(None))
        follower.follow(connection, row.last_event, row.last_vector, model.identity)
        yield follower.index, DatabaseIndex(connection, workspace_id, load_weights(None), model.identity)
