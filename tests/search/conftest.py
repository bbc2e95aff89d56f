"""An index that tests fill with plain texts, with the real model or with none."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from teamlore.search.embedder import load_embedder
from teamlore.search.entries import Document, Entry, Filter
from teamlore.search.index import Index
from teamlore.search.ranker import load_weights
from teamlore.search.terms import document_terms, embedding_text
from teamlore.settings import load_settings
from teamlore.store.database import Database
from tests.search.corpus import WordModel

NOW = int(datetime(2026, 3, 1, 9, tzinfo=UTC).timestamp()) * 1_000_000
RECORDS = frozenset({"fact", "decision", "result", "hypothesis"})


class Shelf:
    now = NOW
    day = 86_400_000_000

    def __init__(self, embedder=None):
        self.embedder = embedder
        self.index = Index(load_weights(None))
        self.texts = {}

    def entry(self, key, text, *, type="fact", topic="general", tags=(), fact=(None, None), **fields):
        document = Document(text, type, topic, tags, fields.pop("source", None), *fact)
        plain = Entry(
            key=key,
            record=key,
            owner=None,
            type=type,
            topic=topic,
            project=None,
            author_id="id-" + fields.get("author", "ada"),
            author="ada",
            claimed_author=None,
            tags=tags,
            occurred_at=NOW,
            stored_at=NOW,
            replaced_at=None,
            expires_at=None,
            confidence=None,
            has_fact=fact[0] is not None,
            duplicate_key=None,
            terms=document_terms(document),
        )
        return replace(plain, **fields), document

    def add(self, *texts, embed=True, **fields):
        """Gives the last entry."""
        for text in texts:
            entry, document = self.entry(len(self.texts) + 1, text, **fields)
            self.texts[entry.key] = text
            self.index.put([entry])
            if self.embedder and embed:
                self.index.set_vectors([entry.key], self.embedder.embed_documents([embedding_text(document)]))
        return entry

    def where(self, *, types=RECORDS, **fields):
        return Filter(**{"now": NOW, "owners": frozenset(), "types": frozenset(types), **fields})

    def search(self, query, limit=10, **where):
        vector = self.embedder.embed_query(query) if self.embedder else None
        return self.index.search(query, vector, self.where(**where), limit)

    def found(self, query, limit=10, **where):
        return self.read(self.search(query, limit, **where))

    def read(self, ranking):
        return [self.texts[hit.keys[0]] for hit in ranking.hits]


@pytest.fixture(scope="session")
def embedder(model):
    return load_embedder(model, download=False)


@pytest.fixture(scope="session")
def new_shelf():
    return Shelf


@pytest.fixture
def plain():
    return Shelf()


@pytest.fixture
def embedded(embedder):
    return Shelf(embedder)


@pytest.fixture(params=["plain", "embedded"])
def shelf(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def word_model(monkeypatch):
    """Every store that the test opens embeds with this stand-in."""
    model = WordModel()
    source = SimpleNamespace(name="words", get=lambda patience: model)
    monkeypatch.setattr("teamlore.search.service.model_source", lambda setting: source)
    return model


@pytest.fixture
def database(home):
    """The test's store. Ask for `backend` or `on_postgres` first."""
    with closing(Database(load_settings().store_url)) as opened:
        yield opened
