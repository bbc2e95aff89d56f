"""Chroma's embedded client, with its default embedding function and index."""

from collections.abc import Sequence
from functools import cached_property

import chromadb
from chromadb.config import Settings
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

from benchmarks.compare.systems import Hit, Place, Row, System, Vector, metadata_of


class Adapter(System):
    # The default function loads the model again for each call. A caller can keep one instead.
    modes = ("kept",)

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._client = chromadb.PersistentClient(place.folder, Settings(anonymized_telemetry=False))
        self._collection = self._client.get_or_create_collection("records")

    @cached_property
    def _model(self) -> ONNXMiniLM_L6_V2:
        return ONNXMiniLM_L6_V2()

    def _vectors(self, texts: Sequence[str]) -> list[Vector] | None:
        """None leaves the embedding to the collection."""
        if self.ready is not None:
            return [self.ready[text] for text in texts]
        return self.embed(texts) if self.mode == "kept" else None

    def load(self, records: Sequence[Row]) -> None:
        texts = [record["text"] for record in records]
        self._collection.add(
            ids=[record["source"] for record in records],
            documents=texts,
            metadatas=[metadata_of(record) for record in records],
            embeddings=self._vectors(texts),
        )

    def add(self, record: Row) -> None:
        self.load([record])

    def search(self, question: str, limit: int) -> list[Hit]:
        vectors = self._vectors([question])
        asked = {"query_texts": [question]} if vectors is None else {"query_embeddings": vectors}
        found = self._collection.query(n_results=limit, **asked)
        return [Hit(text, [id]) for text, id in zip(found["documents"][0], found["ids"][0], strict=True)]

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        return list(self._model(list(texts)))

    def count(self) -> int:
        return self._collection.count()

    def close(self) -> None:
        self._client.close()
