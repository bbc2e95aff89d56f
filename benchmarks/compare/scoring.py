"""How much of a question's labelled evidence a ranked list holds."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import accumulate

from benchmarks.compare.systems import Hit


def share_found(hits: Iterable[Hit], evidence: Collection[str]) -> float:
    return len({source for hit in hits for source in hit.sources}.intersection(evidence)) / len(evidence)


def within(hits: Sequence[Hit], budget: int, tokens: Callable[[str], int]) -> list[Hit]:
    """The hits before the first one whose text no longer fits."""
    totals = accumulate(tokens(hit.text) for hit in hits)
    return [hit for hit, total in zip(hits, totals, strict=True) if total <= budget]
