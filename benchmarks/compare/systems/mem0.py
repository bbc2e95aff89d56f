"""Mem0 with `infer=False`, on local Qdrant, with the packages that its hybrid search needs."""

from collections.abc import Sequence

import numpy as np
from mem0 import Memory
from mem0.utils.spacy_models import get_nlp_lemma

from benchmarks.compare.systems import Hit, Place, Row, System, Vector, metadata_of

_USER = "team"
_DIMENSIONS = 384
_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Adapter(System):
    batch = 100

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        qdrant = {"path": str(place.folder / "qdrant"), "on_disk": True, "embedding_model_dims": _DIMENSIONS}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": _MODEL}},
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": str(place.folder / "history.db"),
                # It insists on a language model's client, and without inference never calls it.
                "llm": {"config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}},
            }
        )
        # Without either it only logs a warning, and ranks worse. Its first search would load both.
        if get_nlp_lemma() is None or self._memory.vector_store._get_bm25_encoder() is None:
            raise RuntimeError("Mem0's hybrid search lacks spaCy's model or BM25. Run make peers.")
        self._slip_in_vectors()

    def _slip_in_vectors(self) -> None:
        """Neither `add` nor `search` takes a vector."""
        model = self._memory.embedding_model
        one, many = model.embed, model.embed_batch
        model.embed = lambda text, action=None: (
            one(text, action) if self.ready is None else self.ready[text].tolist()
        )
        # A search embeds the names in its question too. Only inference stores names, so any vector will do.
        model.embed_batch = lambda texts, action="add": (
            many(texts, action) if self.ready is None else [[1.0] * _DIMENSIONS for _ in texts]
        )

    def load(self, records: Sequence[Row]) -> None:
        """It has no bulk call: a list of messages shares its metadata, and is stored one by one."""
        for record in records:
            self.add(record)

    def add(self, record: Row) -> None:
        self._memory.add(record["text"], user_id=_USER, metadata=metadata_of(record), infer=False)

    def search(self, question: str, limit: int) -> list[Hit]:
        found = self._memory.search(question, top_k=limit, filters={"user_id": _USER})
        return [Hit(hit["memory"], [hit["metadata"]["source"]]) for hit in found["results"]]

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        return [np.array(self._memory.embedding_model.embed(text), np.float32) for text in texts]

    def count(self) -> int:
        store = self._memory.vector_store
        return store.client.count(store.collection_name).count

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()
