"""Teamlore through its SDK, with the full ranker and durable commits."""

import json
from collections.abc import Sequence
from tempfile import NamedTemporaryFile
from typing import Any

from benchmarks.compare.systems import Hit, Place, Row, System, Vector
from teamlore import Memory
from teamlore.search.embedder import DEFAULT_MODEL, Embedder, load_embedder
from teamlore.search.vectors import quantise

# By default a recall leaves out messages, and the peers search everything.
_EVERY_TYPE = ("fact", "decision", "result", "hypothesis", "message")


class Adapter(System):
    batch = None
    embeds_on_write = False

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        where: dict[str, Any] = {"home": place.folder, "database_url": place.database_url}
        self._importer = Memory(**where, background=False)
        self._agent = Memory(**where, agent="benchmark", ranking_weights=place.weights)
        self._slip_in_vectors()

    def _slip_in_vectors(self) -> None:
        """The public interface takes no vectors. The model still gets a text that redaction has changed."""
        query, documents = Embedder.embed_query, Embedder.embed_documents

        def embed_query(model: Embedder, text: str) -> Vector:
            return self.ready[text] if self.ready and text in self.ready else query(model, text)

        def embed_documents(model: Embedder, texts: Sequence[str]) -> list[bytes]:
            if self.ready is None:
                return documents(model, texts)
            return [quantise(embed_query(model, text)).tobytes() for text in texts]

        Embedder.embed_query, Embedder.embed_documents = embed_query, embed_documents

    def load(self, records: Sequence[Row]) -> None:
        with NamedTemporaryFile("w", encoding="utf-8", suffix=".jsonl") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
            file.flush()
            self._importer.import_files([file.name])

    def catch_up(self) -> None:
        result = self._importer.reindex()
        if result.model is None:
            raise RuntimeError(result.notes[0])

    def add(self, record: Row) -> None:
        self._agent.add(
            record["text"],
            topic=record["topic"],
            type=record["type"],
            source=record["source"],
            occurred_at=record["occurredAt"],
            fact_key=record.get("factKey"),
            fact_value=record.get("factValue"),
        )

    def search(self, question: str, limit: int) -> list[Hit]:
        result = self._agent.recall(question, types=_EVERY_TYPE, max_items=limit, max_characters=60_000)
        for note in result.notes:
            if "words only" in note:
                raise RuntimeError(f"That recall did less than the full work: {note}")
        return [Hit(item.text, [ref.source for ref in item.refs if ref.source]) for item in result.items]

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        model = load_embedder(DEFAULT_MODEL, download=False)
        return [model.embed_query(text) for text in texts]

    def text_of(self, record: Row) -> str:
        from benchmarks.compare.vectors import text_to_embed

        return text_to_embed(record)

    def count(self) -> int:
        return self._importer.inspect(max_items=1).total

    def close(self) -> None:
        self._agent.close()
        self._importer.close()
