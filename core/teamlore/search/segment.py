"""Entries as arrays: the form in which a table takes them in, and in which a store keeps them for a start."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain, count
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from teamlore.search.arrays import Ints
from teamlore.search.entries import Entry
from teamlore.search.forms import is_word, short_form
from teamlore.search.terms import PREFIXES, TRAITS

NEVER = np.iinfo(np.int64).max
NAMED = ("owner", "type", "topic", "project", "author_id", "author", "speaker")
"""The columns that hold places in `Segment.names`."""
NUMBERED = ("key", "record", "occurred_at", "stored_at", "replaced_at", "expires_at")

# Kept bytes of another format are made again from the rows, so a change to them needs only a new name.
_FORMAT = "teamlore.segment.v1"
_ROW = np.dtype(
    [
        *((name, np.int64) for name in NUMBERED),
        *((name, np.int32) for name in (*NAMED, "length")),
        ("traits", np.uint8),
        ("has_fact", np.bool_),
        ("confidence", np.float64),
        ("duplicate_key", "S16"),
    ]
)
_ARRAYS = ("rows", "tags", "terms", "sizes", "holders", "counts")


@dataclass(frozen=True, slots=True)
class Segment:
    """Rows are numbered from zero."""

    rows: NDArray[Any]
    """A structured array. An empty `duplicate_key` stands for none."""
    names: list[str | None]
    tags: NDArray[np.int32]
    """Pairs of a row and a place in `names`."""
    words: list[str]
    """The terms that can be the relative of another."""
    forms: list[str]
    """And those that can be another form of one."""
    terms: Ints
    """`term_numbers` of all its terms, in order."""
    sizes: NDArray[np.int32]
    """How many rows hold each term."""
    holders: NDArray[np.unsignedinteger]
    """Those rows in order, term after term."""
    counts: NDArray[np.uint8]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        names: defaultdict[str | None, int] = defaultdict(count().__next__)
        rows = np.array([_row(entry, names) for entry in entries], _ROW)
        tags = [(row, names[tag]) for row, entry in enumerate(entries) for tag in entry.tags]

        places: defaultdict[str, int] = defaultdict(count(len(TRAITS)).__next__)
        places.update({trait: place for place, trait in enumerate(TRAITS)})
        split = [entry.terms.split() for entry in entries]
        held = np.fromiter(map(places.__getitem__, chain.from_iterable(split)), np.int64)
        by = np.repeat(np.arange(len(entries)), list(map(len, split)))
        is_trait = held < len(TRAITS)
        is_content = np.array([not term.startswith(PREFIXES) for term in places])
        rows["traits"] = np.bincount(by[is_trait], 1 << held[is_trait], len(entries))
        rows["length"] = np.bincount(by[is_content[held]], minlength=len(entries))
        spelt = list(places)[len(TRAITS) :]
        terms, ranks = np.unique(term_numbers(spelt), return_inverse=True)
        pairs = ranks[held[~is_trait] - len(TRAITS)] << 32 | by[~is_trait]
        pairs, counts = np.unique(pairs, return_counts=True)
        return cls(
            rows,
            list(names),
            np.array(tags, np.int32).reshape(-1, 2),
            list(filter(is_word, spelt)),
            [term for term in spelt if short_form(term) and not is_word(term)],
            terms,
            np.bincount(pairs >> 32).astype(np.int32),
            (pairs & 0xFFFFFFFF).astype(np.min_scalar_type(len(entries))),
            np.minimum(counts, 255).astype(np.uint8),
        )

    def to_bytes(self) -> bytes:
        texts = json.dumps([_FORMAT, self.names, " ".join(self.words), " ".join(self.forms)]).encode()
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        np.savez(file := io.BytesIO(), texts=np.frombuffer(texts, np.uint8), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, kept: bytes) -> Self | None:
        """None if they are of another format, or fail their checksums."""
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(kept), allow_pickle=False) as file:
                format, names, words, forms = json.loads(file["texts"].tobytes())
                if format != _FORMAT:
                    return None
                arrays = {name: file[name] for name in _ARRAYS}
                return cls(names=names, words=words.split(), forms=forms.split(), **arrays)
        except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, SyntaxError, TypeError, ValueError):
            return None


def term_numbers(terms: Iterable[str]) -> Ints:
    """64 bits of each one's hash. Most terms are identifiers that occur once, and would fill the memory."""
    hashes = (blake2b(term.encode(errors="surrogatepass"), digest_size=8).digest() for term in terms)
    return np.frombuffer(b"".join(hashes), "<i8")


def _row(entry: Entry, names: defaultdict[str | None, int]) -> tuple[Any, ...]:
    return (
        *(entry.key, entry.record, entry.occurred_at, entry.stored_at),
        NEVER if entry.replaced_at is None else entry.replaced_at,
        NEVER if entry.expires_at is None else entry.expires_at,
        *(names[entry.owner], names[entry.type], names[entry.topic], names[entry.project]),
        *(names[entry.author_id], names[entry.author], names[entry.claimed_author or entry.author]),
        *(0, 0, entry.has_fact),
        np.nan if entry.confidence is None else entry.confidence,
        entry.duplicate_key or b"",
    )
