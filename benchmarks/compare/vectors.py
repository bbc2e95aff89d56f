"""The corpus's ready-made vectors: embedded once by Teamlore's model, and kept."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Row
from benchmarks.fit_store import document_of
from teamlore.search.embedder import DEFAULT_MODEL, load_embedder
from teamlore.search.terms import embedding_text

Vectors = NDArray[np.float32]

_PART = 1_000


def text_to_embed(record: Row) -> str:
    return embedding_text(document_of(record))


def ready_vectors(records: Sequence[Row], size: int, folder: Path) -> Vectors:
    """Those of the first `size` records. An interrupted call loses one part at most."""
    folder.mkdir(parents=True, exist_ok=True)
    embedder, parts = None, []
    for start in range(0, size, _PART):
        path = folder / f"{start:06}.npy"
        if not path.exists():
            print(f"Embedding the corpus: {start:,} of {size:,}", file=sys.stderr)
            embedder = embedder or load_embedder(DEFAULT_MODEL, download=True)
            made = [embedder.embed_query(text_to_embed(record)) for record in records[start : start + _PART]]
            np.save(unfinished := folder / "unfinished.npy", np.array(made))
            unfinished.replace(path)
        parts.append(np.load(path))
    return np.concatenate(parts)[:size]
