"""What matters most when there is no question."""

import numpy as np

from teamlore.search.arrays import Bools, Floats, Ints
from teamlore.search.dates import DAY
from teamlore.search.signals import stated_confidence

_MONTH = 30 * DAY


def importance(
    *,
    is_decision: Bools,
    has_fact: Bools,
    is_message: Bools,
    ages: Ints,
    confidences: Floats,
    authors: Ints,
) -> Floats:
    """From 0 to 1: a quarter each for decisions, named facts, other records and messages, in that order.

    `authors` counts those who said the same thing. Messages go by time alone.
    """
    recency = 1 / (1 + np.maximum(ages, 0) / _MONTH)
    agreement = 1 - 1 / np.maximum(authors, 1)
    merit = 0.4 * recency + 0.3 * stated_confidence(confidences) + 0.3 * agreement
    tier = np.select([is_message, is_decision, has_fact], [0, 3, 2], 1)
    return np.asarray((tier + np.where(is_message, recency, merit)) / 4)


def authors_in_agreement(groups: Ints, authors: Ints) -> Ints:
    """For each entry with copies, how many authors said it. Both are numbered from zero."""
    sizes = np.bincount(groups)
    repeated = sizes[groups] > 1
    voices = np.unique(groups[repeated] << 32 | authors[repeated])
    return np.bincount(voices >> 32, minlength=len(sizes))[groups]


def biggest_topics(topics: Ints, keys: Ints, limit: int) -> list[int]:
    """The newest key of each of the biggest topics, biggest first. Topics are numbered from zero."""
    sizes = np.bincount(topics)
    newest = np.full(len(sizes), np.iinfo(np.int64).min)
    np.maximum.at(newest, topics, keys)
    sizes, newest = sizes[sizes > 0], newest[sizes > 0]
    return [int(key) for key in newest[np.lexsort([newest, sizes])[::-1][:limit]]]
