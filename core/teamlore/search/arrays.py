"""Names for the array types of search, and their growth."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_Scalar = TypeVar("_Scalar", bound=np.generic)
_STRIDE = 31


def with_room(array: NDArray[_Scalar], size: int, axis: int = 0) -> NDArray[_Scalar]:
    """The array itself if `axis` holds `size`, or else a copy padded with zeros to well past it."""
    if array.shape[axis] >= size:
        return array
    shape = list(array.shape)
    shape[axis] = size + size // 2
    grown = np.zeros(shape, array.dtype)
    grown[tuple(slice(length) for length in array.shape)] = array
    return grown


def best(scores: NDArray[np.number], ties: Ints, count: int) -> Ints:
    """Where the `count` highest scores are, unordered. Among equals the highest `ties` win."""
    if len(scores) <= count:
        return np.arange(len(scores))
    cut = np.partition(scores, -count)[-count]
    above, level = np.flatnonzero(scores > cut), np.flatnonzero(scores == cut)
    room = count - len(above)
    return np.concatenate([above, level[np.argpartition(ties[level], -room)[-room:]]])


def leading(scores: NDArray[np.number], count: int) -> Ints:
    """Where the `count` highest positive scores are, with their equals and some others, in order.

    A sample sets the bar, which spares a large array a partition.
    """
    sample, expected = scores[::_STRIDE], 2 * count // _STRIDE + 8
    if len(sample) > 4 * expected and (bar := np.partition(sample, -expected)[-expected]) > 0:
        found = np.flatnonzero(scores >= bar)
        if len(found) >= count:
            return found
    return np.flatnonzero(scores > 0)


def distinct(values: Ints) -> Ints:
    """In ascending order. On small arrays this is several times quicker than `np.unique`."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
