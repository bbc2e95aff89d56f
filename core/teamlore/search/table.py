"""The entries of an index as columns, and which of them a filter lets through."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from teamlore.contract.fields import MESSAGE
from teamlore.search.arrays import Bools, Floats, Ints, with_room
from teamlore.search.entries import Entry, Filter
from teamlore.search.pool import name_words
from teamlore.search.postings import Postings
from teamlore.search.vectors import Vectors

_NEVER = np.iinfo(np.int64).max
_NONE = 0
# Past this many new rows, sorting all of them again is quicker than placing each.
_PLACED_ONE_BY_ONE = 200

_COLUMNS = {
    **dict.fromkeys(("key", "record", "occurred_at", "stored_at", "replaced_at", "expires_at"), np.int64),
    **dict.fromkeys(("group", "topic", "thread", "speaker"), np.int64),
    **dict.fromkeys(("owner", "type", "project", "author_id", "author", "length", "traits"), np.int32),
    **dict.fromkeys(("present", "has_fact", "embedded"), np.bool_),
    "confidence": np.float64,
}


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
        self.timeline: Ints = np.zeros(0, np.int64)
        """The rows of messages, thread by thread and in order of time. A thread is a project's topic."""
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._codes: dict[str | None, int] = {None: _NONE}
        self._threads: dict[tuple[str | None, str], int] = {}
        self._groups: dict[bytes, int] = {}
        self._tagged: defaultdict[str, list[int]] = defaultdict(list)
        self._speakers: defaultdict[str, set[int]] = defaultdict(set)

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

    def put(self, entries: Sequence[Entry]) -> None:
        latest = list({entry.key: entry for entry in entries}.values())
        new = [entry for entry in latest if entry.key not in self.row_of]
        if new:
            self._append(new)
        self._write(
            self.rows(entry.key for entry in latest),
            owner=self._encode([entry.owner for entry in latest]),
            replaced_at=[_NEVER if entry.replaced_at is None else entry.replaced_at for entry in latest],
            expires_at=[_NEVER if entry.expires_at is None else entry.expires_at for entry in latest],
            group=[self._group(entry) for entry in latest],
        )

    def drop(self, keys: Iterable[int]) -> None:
        rows = np.array([self.row_of.pop(key) for key in keys if key in self.row_of], np.int64)
        self.flags("present")[rows] = False
        self.vectors.clear(rows)

    def view(self, where: Filter) -> View:
        moment = where.moment
        current = self.flags("present") & (self.ints("expires_at") > moment)
        if where.as_of is None:
            current &= self.ints("replaced_at") == _NEVER
        else:
            current &= (self.ints("stored_at") <= moment) & (self.ints("replaced_at") > moment)
        shared = current & self.holds("owner", [None])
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
            tagged[self._tagged.get(tag, [])] = True
            wanted &= tagged
        return wanted

    def _append(self, entries: Sequence[Entry]) -> None:
        first = self.size
        self.size += len(entries)
        self._columns = {name: with_room(column, self.size) for name, column in self._columns.items()}
        self.vectors.reserve(self.size)
        rows = np.arange(first, self.size)
        lengths, traits = self.postings.add(first, [entry.terms for entry in entries])
        speakers = [entry.claimed_author or entry.author for entry in entries]
        threads = self._threads
        self._write(
            rows,
            key=[entry.key for entry in entries],
            record=[entry.record for entry in entries],
            type=self._encode([entry.type for entry in entries]),
            topic=self._encode([entry.topic for entry in entries]),
            project=self._encode([entry.project for entry in entries]),
            thread=[threads.setdefault((entry.project, entry.topic), len(threads)) for entry in entries],
            author_id=self._encode([entry.author_id for entry in entries]),
            author=self._encode([entry.author for entry in entries]),
            speaker=self._encode(speakers),
            occurred_at=[entry.occurred_at for entry in entries],
            stored_at=[entry.stored_at for entry in entries],
            confidence=[np.nan if entry.confidence is None else entry.confidence for entry in entries],
            has_fact=[entry.has_fact for entry in entries],
            length=lengths,
            traits=traits,
            present=True,
        )
        for row, entry in enumerate(entries, first):
            self.row_of[entry.key] = row
            for tag in entry.tags:
                self._tagged[tag].append(row)
        for speaker in set(speakers):
            for word in name_words(speaker):
                self._speakers[word].add(self._codes[speaker])
        self._extend_timeline(rows[[entry.type == MESSAGE for entry in entries]])

    def _extend_timeline(self, rows: Ints) -> None:
        if not len(rows):
            return
        order = [self.ints(name) for name in ("thread", "occurred_at", "record", "key")]
        if len(rows) > _PLACED_ONE_BY_ONE:
            rows = np.concatenate([self.timeline, rows])
            self.timeline = rows[np.lexsort([column[rows] for column in reversed(order)])]
            return

        def position(row: int) -> list[int]:
            return [column.item(row) for column in order]

        new = sorted(rows.tolist(), key=position)
        places = [bisect(self.timeline, position(row), key=position) for row in new]
        self.timeline = np.insert(self.timeline, places, new)

    def _group(self, entry: Entry) -> int:
        """The first row that said the same thing."""
        row = self.row_of[entry.key]
        return row if entry.duplicate_key is None else self._groups.setdefault(entry.duplicate_key, row)

    def _encode(self, names: Sequence[str | None]) -> list[int]:
        codes = self._codes
        for name in dict.fromkeys(names):
            codes.setdefault(name, len(codes))
        return [codes[name] for name in names]

    def _write(self, rows: Ints, **columns: object) -> None:
        for name, values in columns.items():
            self._columns[name][rows] = values
