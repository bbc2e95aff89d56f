"""Stored vectors in memory: a byte a dimension to compare, and a bit a dimension to scan."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from teamlore.search.arrays import Floats, Ints, with_room

# Few enough that the steps of a scan stay in the processor's cache.
_SCANNED_AT_ONCE = 16_384


def quantise(vector: NDArray[np.floating]) -> NDArray[np.int8]:
    """The direction of a vector, spread over the whole range of a byte."""
    return np.asarray(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))), np.int8)


class Vectors:
    """One vector a row. A row of zeros has none, or is text that the model cannot read."""

    def __init__(self) -> None:
        self.dimensions = 0
        self._values = np.zeros((0, 0), np.int8)
        # One row for each 64 dimensions, so that a scan reads memory in order.
        self._signs = np.zeros((0, 0), np.uint64)
        self.lengths = np.zeros(0, np.float32)

    def reserve(self, size: int) -> None:
        self._values = with_room(self._values, size)
        self._signs = with_room(self._signs, size, axis=1)
        self.lengths = with_room(self.lengths, size)

    def set(self, rows: Sequence[int], stored: Sequence[bytes]) -> None:
        dimensions = self.dimensions or len(stored[0])
        if any(len(vector) != dimensions for vector in stored):
            raise ValueError("One index holds the vectors of one model.")
        values = np.frombuffer(b"".join(stored), np.int8).reshape(len(rows), dimensions)
        signs = _signs(values)
        if not self.dimensions:
            self.dimensions = dimensions
            self._values = np.zeros((len(self.lengths), dimensions), np.int8)
            self._signs = np.zeros((signs.shape[1], len(self.lengths)), np.uint64)
        places = np.asarray(rows)
        self._values[places] = values
        self._signs[:, places] = signs.T
        self.lengths[places] = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.int32))

    def clear(self, rows: Ints) -> None:
        self._values[rows] = 0
        self._signs[:, rows] = 0
        self.lengths[rows] = 0

    def of(self, row: int) -> NDArray[np.float32] | None:
        """The row's vector, if it has one."""
        return self._values[row].astype(np.float32) if self.lengths[row] else None

    def agreements(self, query: NDArray[np.floating], size: int) -> NDArray[np.unsignedinteger]:
        """A rough likeness to the query of the first rows: one more than the signs that they have in common.

        It is 0 for a row without a vector. The query's smallest values are left out, as mostly noise.
        """
        sizes = np.abs(query)
        sizes -= np.sort(sizes)[len(sizes) * 2 // 5]
        opposite, telling = _signs(np.array([-query, sizes]))
        likeness = np.ones(size, np.min_scalar_type(np.count_nonzero(sizes > 0) + 1))
        same, counts = np.empty(_SCANNED_AT_ONCE, np.uint64), np.empty(_SCANNED_AT_ONCE, np.uint8)
        for first in range(0, size, _SCANNED_AT_ONCE):
            sums = likeness[first : first + _SCANNED_AT_ONCE]
            same, counts = same[: len(sums)], counts[: len(sums)]
            for word, unlike, mask in zip(self._signs, opposite, telling, strict=True):
                np.bitwise_xor(word[first : first + len(sums)], unlike, out=same)
                same &= mask
                sums += np.bitwise_count(same, out=counts)
        likeness *= self.lengths[:size] > 0
        return likeness

    def cosines(self, rows: Ints, directions: NDArray[np.floating]) -> Floats:
        """Rows by directions; NaN for a row without a vector.

        The products are sums of whole numbers, so a row's result never depends on the rows beside it.
        """
        rounded = np.array([quantise(direction) for direction in directions], np.float32)
        products = np.einsum("ij,kj->ik", self._values.take(rows, axis=0).astype(np.float32), rounded)
        lengths = np.where(self.lengths[rows] > 0, self.lengths[rows], np.nan).astype(np.float64)
        return np.asarray(products / lengths[:, None] / np.maximum(np.linalg.norm(rounded, axis=1), 1))

    def mean(self, rows: Ints) -> Floats:
        """The mean of the stored vectors, whose lengths differ little."""
        return np.asarray(self._values.take(rows, axis=0).sum(axis=0, dtype=np.int32) / len(rows))


def _signs(values: NDArray[np.number]) -> NDArray[np.uint64]:
    bits = np.packbits(values > 0, axis=1)
    padding = np.zeros((len(bits), -bits.shape[1] % 8), np.uint8)
    return np.concatenate([bits, padding], axis=1).view(np.uint64)
