"""Counts what a reader passes over, to say it in a few warnings."""

from collections import Counter

from teamlore.formats.refusals import quoted
from teamlore.formats.source import Source

_KINDS = 10


class LeftOut:
    """For one pass over one file."""

    def __init__(self) -> None:
        self._known: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()
        self._faults: dict[str, tuple[int, int]] = {}

    def add(self, what: str, count: int = 1) -> None:
        """Something that is left out on purpose. `what` is a plural."""
        if count:
            self._known[what] += count

    def unknown(self, kind: object) -> None:
        """Something of a kind that the reader has never heard of."""
        name = quoted(kind) if isinstance(kind, str) else "without a type"
        self._unknown[name if name in self._unknown or len(self._unknown) < _KINDS else "others"] += 1

    def fault(self, what: str, line: int) -> None:
        """A line that could not be used, and why."""
        count, first = self._faults.get(what, (0, line))
        self._faults[what] = count + 1, first

    def report(self, source: Source) -> None:
        for start, counts in (("left out", self._known), ("left out as unknown", self._unknown)):
            if counts:
                source.warn(f"{start}: " + ", ".join(f"{what} ({n:,})" for what, n in counts.most_common()))
        for what, (count, first) in self._faults.items():
            if count == 1:
                source.warn(f"line {first:,} was left out: {what}")
            else:
                source.warn(f"{count:,} lines were left out, the first being line {first:,}: {what}")
