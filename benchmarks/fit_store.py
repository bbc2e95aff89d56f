"""A data set in a bare index, without a database, so that fitting can see what the ranker sees."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Row
from teamlore.search.candidates import Candidates
from teamlore.search.embedder import Embedder
from teamlore.search.entries import Document, Entry, Filter
from teamlore.search.index import Index
from teamlore.search.ranker import Weights
from teamlore.search.terms import document_terms, embedding_text

# Fixed, so that a fit can be repeated. Records without a time get this one.
_NOW = datetime(2027, 1, 1, tzinfo=UTC)


class CachedModel:
    """Embeds each text once, however many stores hold it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.documents: dict[str, bytes] = {}
        self.queries: dict[str, NDArray[np.float32]] = {}

    def document(self, text: str) -> bytes:
        if text not in self.documents:
            self.documents[text] = self._embedder.embed_documents([text])[0]
        return self.documents[text]

    def query(self, text: str) -> NDArray[np.float32]:
        if text not in self.queries:
            self.queries[text] = self._embedder.embed_query(text)
        return self.queries[text]


class BareStore:
    """An entry's key is its record's place in the list."""

    def __init__(self, records: Sequence[Row], model: CachedModel | None, weights: Weights) -> None:
        documents = [document_of(record) for record in records]
        self.sources = [record["source"] for record in records]
        self.index = Index(weights)
        self.index.put([_entry(key, records[key], document) for key, document in enumerate(documents)])
        if model:
            self.index.set_vectors(
                range(len(records)), [model.document(embedding_text(d)) for d in documents]
            )
        self.where = Filter(_microseconds(_NOW), None, frozenset(document.type for document in documents))
        self._model = model

    def candidates(self, question: str) -> Candidates:
        vector = self._model.query(question) if self._model else None
        return self.index.candidates(question, vector, self.where, messages="message" in self.where.types)

    def recall(self, question: str, limit: int = 10) -> list[str]:
        """The sources of the best records."""
        vector = self._model.query(question) if self._model else None
        hits = self.index.search(question, vector, self.where, limit).hits
        return [self.sources[key] for hit in hits for key in hit.keys]


def document_of(record: Row) -> Document:
    return Document(
        text=record["text"],
        type=record["type"],
        topic=record["topic"].casefold(),
        source=record["source"],
        fact_key=record.get("factKey"),
        fact_value=record.get("factValue"),
    )


def _entry(key: int, record: Row, document: Document) -> Entry:
    occurred_at = datetime.fromisoformat(record["occurredAt"]) if "occurredAt" in record else _NOW
    return Entry(
        key=key,
        record=key,
        owner=None,
        type=document.type,
        topic=document.topic,
        project=None,
        author_id="importer",
        author="importer",
        claimed_author=record.get("claimedAuthor", "").casefold() or None,
        tags=(),
        occurred_at=_microseconds(occurred_at),
        stored_at=_microseconds(_NOW),
        replaced_at=None,
        expires_at=None,
        confidence=None,
        has_fact=document.fact_key is not None,
        duplicate_key=None,
        terms=document_terms(document),
    )


def _microseconds(moment: datetime) -> int:
    return int(moment.timestamp()) * 1_000_000
