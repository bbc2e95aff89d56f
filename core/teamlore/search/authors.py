"""Taking out of a question what all of a named author's messages have in common."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from teamlore.search.arrays import Floats, Ints
from teamlore.search.vectors import Vectors

SAMPLE = 200
"""How many of an author's latest shared messages stand for all of them."""
FEWEST_IN_SAMPLE = 20
MOST_AUTHORS = 3


def directions(question: NDArray[np.floating], vectors: Vectors, samples: Mapping[int, Ints]) -> Floats:
    """The question and, last, the question without its authors. A sample is rows, under its newest key."""
    enough = sorted(newest for newest, rows in samples.items() if len(rows) >= FEWEST_IN_SAMPLE)
    if not enough:
        return np.array([question])
    basis = np.linalg.qr(np.array([vectors.mean(samples[newest]) for newest in enough[-MOST_AUTHORS:]]).T)[0]
    return np.array([question, question - basis @ (basis.T @ question)])
