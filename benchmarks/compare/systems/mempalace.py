"""MemPalace as a library, on its default backend. A record is a drawer, and its topic a room."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from mempalace.embedding import get_embedding_function
from mempalace.palace import get_collection
from mempalace.searcher import search_memories

from benchmarks.compare.systems import Hit, Place, Row, System, Vector, metadata_of

_WING = "team"


class Adapter(System):
    # Candidates by words too, and English stop words. Both are optional.
    modes = ("union",)

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._palace = os.environ["MEMPALACE_PALACE_PATH"] = str(place.folder)
        # Its search takes no vector, so one is slipped in where the shared function runs the model.
        self._function = get_embedding_function()
        run_model = self._function._forward
        self._function._forward = lambda texts: (
            run_model(texts) if self.ready is None else np.array([self.ready[text] for text in texts])
        )

    @cached_property
    def _drawers(self) -> Any:
        return get_collection(self._palace)

    def load(self, records: Sequence[Row]) -> None:
        """The call that its miner and its tool for adding a drawer both end in."""
        filed = {"wing": _WING, "chunk_index": 0, "filed_at": datetime.now(UTC).isoformat()}
        self._drawers.upsert(
            ids=[record["source"] for record in records],
            documents=[record["text"] for record in records],
            metadatas=[
                {**metadata_of(record), **filed, "room": record["topic"], "source_file": record["source"]}
                for record in records
            ],
        )

    def add(self, record: Row) -> None:
        self.load([record])

    def search(self, question: str, limit: int) -> list[Hit]:
        options = {"candidate_strategy": "union", "lang": "en"} if self.mode == "union" else {}
        found = search_memories(question, self._palace, n_results=limit, **options)
        if "error" in found:
            raise RuntimeError(found["error"])
        return [Hit(hit["text"], [hit["source_path"]]) for hit in found["results"]]

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        return list(self._function(list(texts)))

    def count(self) -> int:
        return self._drawers.count()

    def close(self) -> None:
        self._drawers.close()
