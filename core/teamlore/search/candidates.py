"""What an index hands to the ranker: the likeliest entries of one kind, as arrays of plain measurements."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from teamlore.search.arrays import Bools, Floats, Ints
from teamlore.search.question import Question
from teamlore.search.terms import TRAITS

NEIGHBOURS = (-2, -1, 1, 2)
"""The columns of `Candidates.neighbours`, as steps along a thread."""

_WORDS_IN_A_QUESTION = 6
_USUAL_LENGTH = 20.0


@dataclass(frozen=True)
class Statistics:
    """Of the shared, current entries of one kind, whatever the filter."""

    entries: int
    holders: Ints
    """How many entries answer to each term of the question."""
    length: int
    """Of all the entries together."""
    threads: int

    @property
    def mean_length(self) -> float:
        return (self.length + _USUAL_LENGTH) / (self.entries + 1)

    @property
    def mean_thread_length(self) -> float:
        return (self.length + _USUAL_LENGTH) / (self.threads + 1)

    @cached_property
    def rarity(self) -> Floats:
        """BM25's inverse document frequency of each term."""
        return np.asarray(np.log1p((self.entries - self.holders + 0.5) / (self.holders + 0.5)))

    def shares(self, question: Question) -> Floats:
        """How much of the question each term is. They add up to one, or more for a long question.

        No entry repeats most of a pasted paragraph, yet a dozen of its words are no coincidence.
        """
        words = np.array([term.share for term in question.terms])
        weights = words * (1 + self.rarity)
        excess = max(1.0, math.sqrt(words.sum() / _WORDS_IN_A_QUESTION))
        return np.asarray(weights * excess / max(weights.sum(), 1e-9))


@dataclass(frozen=True)
class Candidates:
    """One row an entry, in order of key, all visible to the caller. Columns are the question's terms."""

    question: Question
    statistics: Statistics
    is_messages: bool
    now: int

    keys: Ints
    admitted: Bools
    """False for an entry that is here only as a neighbour."""
    counts: Floats
    """How often the entry holds each term. A related word counts for a part of one."""
    answers_to: Floats
    """From 0 to 1: it holds the term, or the term names its author, its type or its date."""
    labelled: Bools
    """The term is a word of its topic, a tag or its fact key."""
    by_named_author: Bools
    lengths: Floats
    traits: Ints
    """Bit n stands for `terms.TRAITS[n]`."""
    occurred_at: Ints
    confidences: Floats
    """NaN where the author gave none."""

    cosines: Floats
    """To the question; NaN where either has no vector."""
    subject_cosines: Floats
    """The same, with what all of a named author's messages have in common taken out of the question."""

    neighbours: Ints
    """Rows of the messages before and after it, or -1."""
    threads: Ints
    """Rows of `thread_counts` and `thread_lengths`."""
    thread_counts: Floats
    thread_lengths: Floats

    @cached_property
    def shares(self) -> Floats:
        return self.statistics.shares(self.question)

    @cached_property
    def coverage(self) -> Floats:
        """The share of the question that each entry answers to, from 0 to 1."""
        return np.asarray(np.minimum((self.answers_to * self.shares).sum(axis=1), 1))

    @cached_property
    def label_coverage(self) -> Floats:
        """The share of the question that its topic, tags and fact key hold."""
        return np.asarray((self.labelled * self.shares).sum(axis=1))

    @cached_property
    def strength(self) -> Floats:
        """How well each entry answers, from 0 to about 1.5: its meaning and its words, or its words alone."""
        return np.where(np.isnan(self.cosines), self.coverage, self.cosines + self.coverage / 2)

    @cached_property
    def window_coverage(self) -> Floats:
        """The same for a message and its neighbours together. The outer two count for less."""
        answers = self.answers_to
        for step in NEIGHBOURS:
            answers = np.maximum(answers, self.beside(self.answers_to, step) * (1 if abs(step) == 1 else 0.7))
        return np.asarray(np.minimum((answers * self.shares).sum(axis=1), 1))

    def beside(self, values: Floats, step: int) -> Floats:
        """The values of the message that many steps along the thread, or zeros where there is none."""
        padded = np.concatenate([values, np.zeros((1, *values.shape[1:]))])
        return padded.take(self.neighbours[:, NEIGHBOURS.index(step)], axis=0)

    def has(self, trait: str) -> Floats:
        return (self.traits >> TRAITS.index(trait) & 1).astype(np.float64)
