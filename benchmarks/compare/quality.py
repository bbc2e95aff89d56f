"""Each system's recall on the labelled sets, a new store for each."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from tokenizers import Tokenizer

from benchmarks.compare.plan import TEAMLORE
from benchmarks.compare.probes import LIMIT
from benchmarks.compare.processes import Launcher
from benchmarks.compare.scoring import share_found, within
from benchmarks.compare.systems import Hit, Place
from benchmarks.compare.timing import Figures
from benchmarks.datasets import Dataset
from benchmarks.fit import Fitter
from teamlore.search.embedder import DEFAULT_MODEL
from teamlore.search.model_files import find_model

TOKENS = 1_000
# Enough to fill the budget with short turns.
_DEPTH = 60


def measure_quality(system: str, datasets: Sequence[Dataset], launcher: Launcher, kept: Path) -> Figures:
    """Percentages by mode, then by kind of set. `kept` is a folder for the peers' vectors."""
    fitter = Fitter(datasets) if system == TEAMLORE else None
    tokens = _token_counter()
    shares: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for dataset in datasets:
        # Mem0 strips a question, and would then miss its vector.
        questions = [asked.question.strip() for asked in dataset.questions]
        with TemporaryDirectory() as folder:
            place, vectors = Place(Path(folder, "store")), None
            if fitter:
                weights = Path(folder, "weights.json")
                weights.write_text(fitter.fit(without=dataset.name).to_json(), encoding="utf-8")
                place = place._replace(weights=str(weights))
            else:
                vectors = _peers_vectors([*(r["text"] for r in dataset.records), *questions], launcher, kept)
            job = {"records": dataset.records, "questions": questions, "vectors": vectors}
            answers = launcher.run(system, place, "answer", **job, limits=[LIMIT, _DEPTH])
        for mode, replies in answers.items():
            for asked, reply in zip(dataset.questions, replies, strict=True):
                first, many = ([Hit(*hit) for hit in hits] for hits in reply)
                pair = (share_found(hits, asked.evidence) for hits in (first, within(many, TOKENS, tokens)))
                shares[mode]["conversations" if dataset.is_conversation else "reports"].append(tuple(pair))
    return {
        mode: {kind: _percentages(pairs) for kind, pairs in kinds.items()} for mode, kinds in shares.items()
    }


def _percentages(pairs: Sequence[tuple[float, float]]) -> Figures:
    first, budget = (100 * fmean(column) for column in zip(*pairs, strict=True))
    return {"first": first, "budget": budget, "questions": len(pairs)}


def _peers_vectors(texts: list[str], launcher: Launcher, kept: Path) -> Path:
    """All three run the same network, so the quickest of them embeds for all."""
    path = kept / f"labelled-{hashlib.sha256(repr(texts).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        kept.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=kept) as folder:
            made = Path(folder, path.name)
            launcher.run("mem0", Place(Path(folder)), "embed", texts=texts, output=made)
            made.replace(path)
    return path


def _token_counter() -> Callable[[str], int]:
    tokenizer = Tokenizer.from_file(find_model(DEFAULT_MODEL, download=True).tokenizer)
    tokenizer.padding = tokenizer.truncation = None
    compiled = tokenizer.compile()
    return cache(lambda text: len(compiled.encode(text, add_special_tokens=False).ids))
