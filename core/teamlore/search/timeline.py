"""The rows of messages, thread by thread and in order of time."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np

from teamlore.search.arrays import Ints

# Past this many new rows, sorting all of them again is quicker than placing each.
_PLACED_ONE_BY_ONE = 200


class Timeline:
    """A thread is a project's topic. `threads` is that of each of `rows`."""

    def __init__(self) -> None:
        self.rows: Ints = np.zeros(0, np.int64)
        self.threads: Ints = np.zeros(0, np.int64)

    def extend(self, rows: Ints, order: Sequence[Ints]) -> None:
        """Place new rows by the columns in `order`, of which the first is the thread."""
        if len(rows) > _PLACED_ONE_BY_ONE:
            rows = np.concatenate([self.rows, rows])
            self.rows = rows[np.lexsort([column[rows] for column in reversed(order)])]
            self.threads = order[0][self.rows]
        elif len(rows):

            def position(row: int) -> list[int]:
                return [column.item(row) for column in order]

            new = sorted(rows.tolist(), key=position)
            places = [bisect(self.rows, position(row), key=position) for row in new]
            self.rows = np.insert(self.rows, places, new)
            self.threads = np.insert(self.threads, places, order[0][new])

    def of_threads(self, threads: Ints) -> Ints:
        """The rows of these threads, which are in order."""
        firsts = self.threads.searchsorted(threads)
        sizes = self.threads.searchsorted(threads, "right") - firsts
        places: Ints = np.repeat(firsts + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        return self.rows[places]
