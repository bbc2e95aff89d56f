"""The entries of an index as columns, and which of them a filter lets through."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from teamlore.contract.fields import MESSAGE
from teamlore.search.arrays import Bools, Floats, Ints, distinct, with_room
from teamlore.search.entries import Entry, Filter
from teamlore.search.pool import name_words
from teamlore.search.postings import Postings
from teamlore.search.segment import NAMED, NEVER, NUMBERED, Segment
from teamlore.search.timeline import Timeline
from teamlore.search.vectors import Vectors

_COLUMNS = {
    **dict.fromkeys((*NUMBERED, "group", "thread"), np.int64),
    **dict.fromkeys((*NAMED, "length", "traits"), np.int32),
    **dict.fromkeys(("present", "current", "is_shared", "is_message", "has_fact", "embedded"), np.bool_),
    "confidence": np.float64,
}
_COPIED = (*NUMBERED, "length", "traits", "has_fact", "confidence")


class View(NamedTuple):
    """What one caller has of the table. Every other step works from these masks."""

    visible: Bools
    """Current, and shared or the caller's own."""
    shared: Bools
    """The part of `visible` that statistics come from."""
    wanted: Bools
    """The part of `visible` that passes the filter, leaving `Filter.types` aside."""
    admitted: Bools


class Table:
    """Rows are only appended. A dropped one stays behind, marked as absent."""

    def __init__(self) -> None:
        self.size = 0
        self.row_of: dict[int, int] = {}
        self.postings = Postings()
        self.vectors = Vectors()
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._codes: defaultdict[str | None, int] = defaultdict(count().__next__)
        self._threads: defaultdict[int, int] = defaultdict(count().__next__)
        self._groups: dict[bytes, int] = {}
        self._tagged: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self._speakers: defaultdict[str, set[int]] = defaultdict(set)
        self._expiring: Ints = np.zeros(0, np.int64)
        self.repeats: Ints = np.zeros(0, np.int64)
        """The rows that say what an earlier one said."""
        self._viewed: tuple[Filter, View] | None = None
        self._timeline = Timeline()
        self._placed = 0

    def ints(self, name: str) -> Ints:
        return self._columns[name][: self.size]

    def flags(self, name: str) -> Bools:
        return self._columns[name][: self.size]

    def confidences(self, rows: Ints) -> Floats:
        """NaN where the author gave none."""
        return self._columns["confidence"][rows]

    def rows(self, keys: Iterable[int]) -> Ints:
        """The rows of the keys that are known."""
        return np.array([self.row_of[key] for key in keys if key in self.row_of], np.int64)

    @property
    def timeline(self) -> Timeline:
        """New messages are placed when it is asked for, so a load sorts once."""
        if self._placed < self.size:
            rows = np.flatnonzero(self.flags("is_message")[self._placed :]) + self._placed
            self._timeline.extend(rows, [self.ints(n) for n in ("thread", "occurred_at", "record", "key")])
            self._placed = self.size
        return self._timeline

    def put(self, entries: Sequence[Entry]) -> None:
        latest = {entry.key: entry for entry in entries}.values()
        self.restate([(e.key, e.owner, e.replaced_at) for e in latest if e.key in self.row_of])
        if new := [entry for entry in latest if entry.key not in self.row_of]:
            self.append(Segment.of(new))

    def restate(self, changes: Sequence[tuple[int, str | None, int | None]]) -> None:
        """Set all that can change of known entries: by key, the owner and when it was replaced."""
        if not changes:
            return
        keys, owners, times = zip(*changes, strict=True)
        rows = self.rows(keys)
        self.ints("owner")[rows] = [self._codes[owner] for owner in owners]
        self.ints("replaced_at")[rows] = [NEVER if at is None else at for at in times]
        self._derive(rows)

    def append(self, segment: Segment) -> None:
        """Add entries whose keys are all new."""
        first, given = self.size, segment.rows
        self.size += len(given)
        new, numbered = slice(first, self.size), list(range(first, self.size))
        self._columns = columns = {name: with_room(held, self.size) for name, held in self._columns.items()}
        self.vectors.reserve(self.size)
        self.postings.add(first, segment)
        self.row_of.update(zip(given["key"].tolist(), numbered, strict=True))

        codes = np.array([self._codes[name] for name in segment.names], np.int64)
        for name in _COPIED:
            columns[name][new] = given[name]
        for name in NAMED:
            columns[name][new] = codes[given[name]]
        columns["present"][new] = True
        columns["is_message"][new] = columns["type"][new] == self._codes[MESSAGE]
        self._derive(new)
        threads = codes[given["project"]] << 32 | codes[given["topic"]]
        columns["thread"][new] = list(map(self._threads.__getitem__, threads.tolist()))
        # A group is named by the first row that said the same thing.
        said = zip(given["duplicate_key"].tolist(), numbered, strict=True)
        columns["group"][new] = [self._groups.setdefault(key, row) if key else row for key, row in said]

        if len(repeats := np.flatnonzero(columns["group"][new] != np.arange(first, self.size))):
            self.repeats = np.concatenate([self.repeats, repeats + first])
        if len(expiring := np.flatnonzero(given["expires_at"] != NEVER)):
            self._expiring = np.concatenate([self._expiring, expiring + first])
        for row, tag in zip(segment.tags[:, 0].tolist(), codes[segment.tags[:, 1]].tolist(), strict=True):
            self._tagged[tag].append(first + row)
        for speaker in distinct(given["speaker"]).tolist():
            for word in name_words(segment.names[speaker] or ""):
                self._speakers[word].add(int(codes[speaker]))

    def drop(self, keys: Iterable[int]) -> None:
        rows = np.array([self.row_of.pop(key) for key in keys if key in self.row_of], np.int64)
        self.flags("present")[rows] = self.flags("current")[rows] = False
        self.vectors.clear(rows)
        self._viewed = None

    def view(self, where: Filter) -> View:
        """Its masks are not to be changed, as one recall asks for them several times."""
        if self._viewed is None or self._viewed[0] != where:
            self._viewed = where, self._view(where)
        return self._viewed[1]

    def _view(self, where: Filter) -> View:
        moment = where.moment
        if where.as_of is None:
            current = self.flags("current").copy()
        else:
            current = self.flags("present") & (self.ints("stored_at") <= moment)
            current &= self.ints("replaced_at") > moment
        current[self._expiring[self.ints("expires_at")[self._expiring] <= moment]] = False
        shared = current & self.flags("is_shared")
        visible = current if where.owners is None else shared | (current & self.holds("owner", where.owners))
        wanted = self._narrow(visible.copy(), where)
        return View(visible, shared, wanted, wanted & self.holds("type", where.types))

    def holds(self, column: str, names: Iterable[str | None]) -> Bools:
        """The rows whose column has one of these names."""
        found = np.zeros(self.size, np.bool_)
        for name in names:
            if name in self._codes:
                found |= self.ints(column) == self._codes[name]
        return found

    def speakers_called(self, word: str) -> set[int]:
        """The values of the `speaker` column that have this word as their name, or as a word of it."""
        return self._speakers.get(word, set())

    def _narrow(self, wanted: Bools, where: Filter) -> Bools:
        if where.topic is not None:
            wanted &= self.holds("topic", [where.topic])
        if where.project is not None:
            wanted &= self.holds("project", [where.project, None])
        if where.author is not None:
            name = [where.author]
            wanted &= self.holds("author_id", name) | self.holds("author", name) | self.holds("speaker", name)
        if where.since is not None:
            wanted &= self.ints("occurred_at") >= where.since
        if where.until is not None:
            wanted &= self.ints("occurred_at") <= where.until
        for tag in where.tags:
            tagged = np.zeros(self.size, np.bool_)
            tagged[np.array(self._tagged.get(self._codes.get(tag, -1), ()), np.int64)] = True
            wanted &= tagged
        return wanted

    def _derive(self, rows: Ints | slice) -> None:
        """Flags that spare each question a scan of wider columns."""
        self._viewed = None
        self.flags("current")[rows] = self.ints("replaced_at")[rows] == NEVER
        self.flags("is_shared")[rows] = self.ints("owner")[rows] == self._codes[None]
