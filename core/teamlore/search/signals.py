"""The signals that rank candidates. Each gives one number an entry, from 0 to about 1."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from teamlore.search import terms
from teamlore.search.arrays import Floats
from teamlore.search.candidates import Candidates
from teamlore.search.dates import DAY, within

NEAR_MATCH = 0.85
"""An entry that answers at least this share as well as the best one is about as good."""

_K1 = 0.9
_B = 0.4
_WINDOW = {-2: 0.25, -1: 0.5, 1: 0.5, 2: 0.25}
_HALF_LIFE = 90 * DAY
_FEW_HOLDERS = 3
# When even the best is below this, differences are mostly noise and must not be stretched.
_GOOD_COSINE = 0.5


def saturate(counts: Floats, relative_lengths: Floats) -> Floats:
    """BM25's worth of a count: repeats add less and less, and a long text needs more of them."""
    return np.asarray(counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative_lengths)))


class Measures:
    """Candidates, with the steps that several signals share worked out once."""

    def __init__(self, found: Candidates) -> None:
        self.found = found
        self.question = found.question

    @cached_property
    def term_weights(self) -> Floats:
        return np.asarray(self.found.statistics.rarity * [term.weight for term in self.question.terms])

    @cached_property
    def words(self) -> Floats:
        return self.bm25(self.found.counts, self.found.lengths / self.found.statistics.mean_length)

    @cached_property
    def meaning(self) -> Floats:
        """Cosines as a share of the best one. An entry without a vector gets what its words suggest."""
        cosines = self.found.subject_cosines
        missing = np.isnan(cosines)
        if missing.any():
            cosines = np.where(missing, self._expected_cosines(), cosines)
        return np.maximum(cosines, 0) / max(cosines.max(), _GOOD_COSINE)

    def bm25(self, counts: Floats, relative_lengths: Floats) -> Floats:
        return _scaled((saturate(counts, relative_lengths[:, None]) * self.term_weights).sum(axis=1))

    def window(self, values: Floats) -> Floats:
        around = (weight * self.found.beside(values, step) for step, weight in _WINDOW.items())
        return sum(around, values)

    def best_in_thread(self, values: Floats) -> Floats:
        highest = np.zeros(len(self.found.thread_lengths))
        np.maximum.at(highest, self.found.threads, values)
        return highest[self.found.threads]

    def of_the_question_before(self, values: Floats) -> Floats:
        return self.found.beside(values * self.found.has(terms.ASKS), -1)

    def _expected_cosines(self) -> Floats:
        """The usual cosine at each coverage, corrected by embedded entries that cover as much."""
        known = ~np.isnan(self.found.subject_cosines)
        usual = 0.1 + 0.5 * self.found.coverage
        levels = np.rint(self.found.coverage * 10).astype(np.int64)
        errors = np.bincount(levels[known], (self.found.subject_cosines - usual)[known], 11)
        return np.asarray(usual + (errors / (np.bincount(levels[known], minlength=11) + 0.1))[levels])


Signal = Callable[[Measures], Floats]
SIGNALS: dict[str, Signal] = {}


def _signal(function: Signal) -> Signal:
    SIGNALS[function.__name__] = function
    return function


@_signal
def words(m: Measures) -> Floats:
    """BM25 of the entry."""
    return m.words


@_signal
def coverage(m: Measures) -> Floats:
    """The share of the question that it answers to."""
    return m.found.coverage


@_signal
def meaning(m: Measures) -> Floats:
    """How close its vector is to the question's."""
    return m.meaning


@_signal
def loose_meaning(m: Measures) -> Floats:
    """The root of that: in conversation, being on the subject at all counts for more than the last step."""
    return np.sqrt(m.meaning)


@_signal
def exact(m: Measures) -> Floats:
    """It holds an identifier or a number of the question, letter for letter, or for less in a longer form.

    One that many entries hold is a subject like any other word, unless the question is about little else.
    A commonplace number or a decimal counts only as far as the rest of the question matches too.
    """
    found = m.found
    if not any(term.exact for term in m.question.terms):
        return np.zeros(len(found.keys))
    held = np.minimum(found.counts, 1) * [term.exact for term in m.question.terms]
    stands_alone = [t.is_identifier and not (t.is_quantity and "." in t.text) for t in m.question.terms]
    particular = np.where(stands_alone, 1, found.coverage[:, None] ** 2)
    rare = _FEW_HOLDERS / np.maximum(found.statistics.holders, _FEW_HOLDERS)
    brief = 3 / max(sum(term.share for term in m.question.terms), 2) - 0.5
    return np.asarray(np.minimum((held * particular * np.maximum(rare, brief)).sum(axis=1), 1.5))


@_signal
def label(m: Measures) -> Floats:
    """The share of the question that its topic, tags and fact key hold."""
    return m.found.label_coverage


@_signal
def named_author(m: Measures) -> Floats:
    """The question names its author."""
    return m.found.by_named_author.astype(np.float64)


@_signal
def named_date(m: Measures) -> Floats:
    """It is from the day, month or year that the question names."""
    return within(m.question.periods, m.found.occurred_at).astype(np.float64)


@_signal
def soon_after_date(m: Measures) -> Floats:
    """It is from that time or the week after, when people tell of it."""
    return within(m.question.periods, m.found.occurred_at, days_after=7).astype(np.float64)


@_signal
def window_words(m: Measures) -> Floats:
    """BM25 of the message together with its neighbours, which count for less."""
    usual = m.found.statistics.mean_length * (1 + sum(_WINDOW.values()))
    return m.bm25(m.window(m.found.counts), m.window(m.found.lengths) / usual)


@_signal
def window_coverage(m: Measures) -> Floats:
    """The share of the question that it and its neighbours answer to."""
    return m.found.window_coverage


@_signal
def meaning_before(m: Measures) -> Floats:
    """The meaning of the two messages before it, whose subject it may carry on."""
    return (m.found.beside(m.meaning, -1) + m.found.beside(m.meaning, -2)) / 2


@_signal
def meaning_after(m: Measures) -> Floats:
    """The meaning of the response to it."""
    return m.found.beside(m.meaning, 1)


@_signal
def reply_words(m: Measures) -> Floats:
    """It follows a question with matching words."""
    return m.of_the_question_before(m.words)


@_signal
def reply_meaning(m: Measures) -> Floats:
    """It follows a question of like meaning."""
    return m.of_the_question_before(m.meaning)


@_signal
def thread_words(m: Measures) -> Floats:
    """BM25 of its whole thread."""
    lengths = m.found.thread_lengths / m.found.statistics.mean_thread_length
    return m.bm25(m.found.thread_counts, lengths)[m.found.threads]


@_signal
def thread_best_words(m: Measures) -> Floats:
    """The best BM25 in its thread."""
    return m.best_in_thread(m.words)


@_signal
def thread_best_meaning(m: Measures) -> Floats:
    """The closest meaning in its thread."""
    return m.best_in_thread(m.meaning)


@_signal
def opens_thread(m: Measures) -> Floats:
    """It is one of the first two messages, which bring the news."""
    return (m.found.neighbours[:, 0] < 0).astype(np.float64)


@_signal
def length(m: Measures) -> Floats:
    """A longer message says more."""
    return np.asarray(np.minimum(np.log1p(m.found.lengths) / 4, 1))


@_signal
def asks(m: Measures) -> Floats:
    """It asks rather than tells."""
    return m.found.has(terms.ASKS)


@_signal
def tells_of_self(m: Measures) -> Floats:
    """It is in the first person."""
    return m.found.has(terms.TELLS_OF_SELF)


@_signal
def is_specific(m: Measures) -> Floats:
    """It has time words, or a name."""
    return (m.found.has(terms.TELLS_TIME) + m.found.has(terms.HAS_NAME)) / 2


@_signal
def gives_time(m: Measures) -> Floats:
    """The question asks when, and it has time words."""
    return m.found.has(terms.TELLS_TIME) * m.question.asks_when


@_signal
def gives_number(m: Measures) -> Floats:
    """The question asks how many, and it has a number."""
    return m.found.has(terms.HAS_NUMBER) * m.question.asks_number


@_signal
def gives_name(m: Measures) -> Floats:
    """The question asks who, where or which, and it has a name."""
    return m.found.has(terms.HAS_NAME) * m.question.asks_name


@_signal
def recency(m: Measures) -> Floats:
    """Halves every 90 days."""
    return np.asarray(np.exp2(-np.maximum(m.found.now - m.found.occurred_at, 0) / _HALF_LIFE))


@_signal
def latest(m: Measures) -> Floats:
    """The question asks for the latest: 1 for the newest of the near matches, 1/2 for the next, and so on."""
    found = m.found
    values = np.zeros(len(found.keys))
    if m.question.asks_latest:
        strengths = found.strength * found.admitted
        near = found.admitted & (strengths >= NEAR_MATCH * strengths.max())
        values[near] = 1 / (1 + np.unique(-found.occurred_at[near], return_inverse=True)[1])
    return values


@_signal
def confidence(m: Measures) -> Floats:
    """What its author gave."""
    return stated_confidence(m.found.confidences)


def stated_confidence(confidences: Floats) -> Floats:
    """An author who gives none is taken to be fairly sure."""
    return np.where(np.isnan(confidences), 0.7, confidences)


def _scaled(scores: Floats) -> Floats:
    return np.asarray(scores / max(scores.max(), 1e-9))
