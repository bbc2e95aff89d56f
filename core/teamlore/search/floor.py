"""Whether anything answers a question, judged on absolute measures rather than on rank.

One entry must clear the bar, or nothing is returned. Weaker matches may then join it.
"""

import math

import numpy as np

from teamlore.search.arrays import Bools
from teamlore.search.candidates import Candidates
from teamlore.search.terms import ASKS

COVERAGE_TO_JOIN = 0.2

# Each bar for a store of one entry, and for a large one. The best chance match improves with size.
_MEANING_BAR = (0.18, 0.36)
_WORDS_BAR = (0.10, 0.33)
_LARGE = 5000
_GROWTH = 1.3
_STRICTER_FOR_MESSAGES = 0.35
_STRICTER_FOR_STRANGERS = 0.25
# The model reads only the start of a long text, so this much of the words is enough whatever it says.
_COVERAGE_ALONE = 0.55
_SHARE_OF_BEST_TO_JOIN = 0.5
_WORDS_TO_A_TOPIC = 5
# Up to this many other words for each number, the number is what the question is about.
_OTHER_WORDS_TO_A_QUANTITY = 2


def passing(found: Candidates) -> Bools:
    """The entries to return."""
    admitted = found.admitted & ~_lacks_the_number(found)
    clear = _clears_the_bar(found) & admitted
    if not clear.any():
        return clear
    close = found.strength >= _SHARE_OF_BEST_TO_JOIN * found.strength[clear].max()
    joins = (clear & close) | (found.coverage >= COVERAGE_TO_JOIN) | _holds_an_identifier(found)
    if found.is_messages:
        # An answer often leaves its subject to the turns around it.
        replies = found.beside(joins * found.has(ASKS), -1) > 0
        joins |= replies | ((found.coverage > 0) & (found.window_coverage >= COVERAGE_TO_JOIN))
    return np.asarray(joins & admitted)


def _clears_the_bar(found: Candidates) -> Bools:
    size = min(1.0, math.log1p(found.statistics.entries) / math.log1p(_LARGE)) ** _GROWTH
    meaning_bar, words_bar = (low + (high - low) * size for low, high in (_MEANING_BAR, _WORDS_BAR))
    bars = np.where(np.isnan(found.cosines), words_bar, meaning_bar) * (1 + _caution(found) * size)
    # A topic, tag or fact key says what the whole entry is about, so its words count twice.
    on_topic = found.label_coverage / 2
    clear = (
        (found.strength + on_topic >= bars)
        | (found.coverage >= _COVERAGE_ALONE)
        | _holds_an_identifier(found)
        | _is_on_a_named_topic(found)
    )
    return np.asarray(np.where(_shares_only_a_quantity(found), found.cosines >= bars, clear))


def _lacks_the_number(found: Candidates) -> Bools:
    """A question that is only a number is answered only by that number. To the model, all are alike."""
    numbers = [term.is_number for term in found.question.terms]
    if not any(numbers) or not all(term.is_number or term.is_minor for term in found.question.terms):
        return np.zeros(len(found.keys), np.bool_)
    return np.asarray(~(found.answers_to >= 1).any(axis=1))


def _is_on_a_named_topic(found: Candidates) -> Bools:
    """Counted in plain words, because by rarity a few words that no entry holds outweigh any topic.

    The topic of a message only names its conversation.
    """
    if found.is_messages or not found.labelled.any():
        return np.zeros(len(found.keys), np.bool_)
    shares = np.array([term.share for term in found.question.terms])
    return np.asarray((found.labelled * shares).sum(axis=1) >= max(1, shares.sum() / _WORDS_TO_A_TOPIC))


def _shares_only_a_quantity(found: Candidates) -> Bools:
    """With a longer question, that is chance unless the meaning agrees: `2.5` cups and `2.5` GB."""
    terms = found.question.terms
    quantities = np.array([term.is_quantity for term in terms], np.bool_)
    shares = np.array([term.share for term in terms])
    if shares[~quantities].sum() <= _OTHER_WORDS_TO_A_QUANTITY * shares[quantities].sum():
        return np.zeros(len(found.keys), np.bool_)
    answered = found.answers_to > 0
    return np.asarray(answered[:, quantities].any(axis=1) & ~answered[:, ~quantities].any(axis=1))


def _holds_an_identifier(found: Candidates) -> Bools:
    identifiers = [term.is_identifier for term in found.question.terms]
    if not any(identifiers):
        return np.zeros(len(found.keys), np.bool_)
    return np.asarray((found.counts[:, identifiers] > 0).any(axis=1))


def _caution(found: Candidates) -> float:
    """Chat touches every everyday subject, and a name that no entry knows points elsewhere.

    A question about one of the store's own authors is in the right place.
    """
    if found.by_named_author.any():
        return 0.0
    names = [term.is_name for term in found.question.terms]
    names_a_stranger = any(names) and not (found.answers_to[:, names] >= 1).any(axis=0).all()
    return _STRICTER_FOR_MESSAGES * found.is_messages + _STRICTER_FOR_STRANGERS * names_a_stranger
