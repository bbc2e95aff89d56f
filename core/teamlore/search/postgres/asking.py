"""A question's terms as the workspace's tokens, and the entries that hold them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from teamlore.search.arrays import Bools, Floats, Ints, distinct
from teamlore.search.candidates import Statistics
from teamlore.search.forms import LONGEST_WORD, ROOT, is_other_form, is_relative, short_form
from teamlore.search.pool import RELATIVE_COUNT, Holders, holders_among, locate, name_words, type_named
from teamlore.search.postgres.postings import counts_of, is_current, is_label, keys_of, stamps_of
from teamlore.search.postgres.scope import READ_WHOLE, Scope
from teamlore.search.postgres.tokens import ALL, THREADS, Vocabulary
from teamlore.search.question import Question, Term


class Sought(NamedTuple):
    """The tokens by which an entry answers to a term."""

    own: list[str]
    related: list[str]
    named: list[str]
    """Of the authors, the type or the days that it names."""

    @property
    def tokens(self) -> list[str]:
        return [*self.own, *self.related, *self.named]


class Wording:
    """A question in the vocabulary, for both kinds of entry."""

    def __init__(self, vocabulary: Vocabulary, question: Question) -> None:
        self.question = question
        terms = question.terms
        words = [term.text for term in terms if not term.exact and len(term.text) >= ROOT]
        shorter = [word[:end] for word in words for end in range(ROOT, min(len(word), LONGEST_WORD + 1))]
        starts = [*words, *(short_form(term.text) for term in terms if term.exact)]
        types = [f" type {type_named(term)}" for term in terms]
        others = shorter + vocabulary.read(
            [*(term.text for term in terms), *shorter, *types], filter(None, starts)
        )

        self.speakers: dict[str, list[str]] = defaultdict(list)
        """The tokens of each author whom the question names."""
        spellings = {term.spelling for term in terms if term.spelling and not term.dated}
        names = vocabulary.spellings(" claimed ", spellings)
        names |= {f" speaker {id}": name for id, name in vocabulary.members(spellings).items()}
        called: dict[str, list[str]] = defaultdict(list)
        for token, name in names.items():
            for word in name_words(name) & spellings:
                called[word].append(token)
                self.speakers[name].append(token)
        vocabulary.read(token for tokens in self.speakers.values() for token in tokens)

        days = vocabulary.days(question.periods) if question.periods else []
        self.sought = [
            Sought(
                [term.text],
                [
                    other
                    for other in others
                    if (is_other_form if term.exact else is_relative)(term.text, other)
                ],
                days if term.dated else called[term.spelling],
            )
            for term in terms
        ]
        vocabulary.postings.read(token for sought in self.sought for token in sought.tokens)


class Asking:
    """A question put to one scope."""

    def __init__(self, scope: Scope, wording: Wording) -> None:
        self.scope = scope
        self.question = wording.question
        self.speakers = [found for tokens in wording.speakers.values() if (found := scope.present(tokens))]
        self.sought = [
            Sought(scope.present(own), scope.present(related), scope.present([*named, *self._type(term)]))
            for term, (own, related, named) in zip(self.question.terms, wording.sought, strict=True)
        ]
        self.statistics = self._measure()
        by_term = list(map(self._find, self.question.terms, self.sought))
        self.stamps = distinct(np.concatenate([np.zeros(0, np.int64), *(stamps for stamps, _ in by_term)]))
        """Of the entries that answer to any term, whatever the filter."""
        self.holders = [holders for _, holders in by_term]
        """Of each term, with keys for rows."""

    def holders_in(self, keys: Ints) -> list[Holders]:
        """Of each term, with places among these keys for rows."""
        found = []
        for holders in self.holders:
            if len(keys) < len(holders.rows):
                rows, held = locate(holders.rows, keys)
            else:
                held, rows = locate(keys, holders.rows)
            found.append(Holders(rows, holders.counts[held], holders.answers[held]))
        return found

    def counts_and_answers(self, keys: Ints) -> tuple[Floats, Floats]:
        """Keys by terms."""
        counts, answers = np.zeros((2, len(keys), len(self.holders)))
        for column, held in enumerate(self.holders_in(keys)):
            counts[held.rows, column], answers[held.rows, column] = held.counts, held.answers
        return counts, answers

    def labelled(self, keys: Ints) -> Bools:
        """Keys by terms."""
        found = np.zeros((len(keys), len(self.sought)), np.bool_)
        for column, sought in enumerate(self.sought):
            own = self._postings(sought.own)
            found[locate(keys_of(stamps_of(own[is_label(own)])), keys)[0], column] = True
        return found

    def by_named_author(self, keys: Ints) -> Bools:
        found = np.zeros(len(keys), np.bool_)
        for tokens in self.speakers:
            found[locate(keys_of(self.scope.stamps(tokens)), keys)[0]] = True
        return found

    def _postings(self, tokens: list[str]) -> Ints:
        return self.scope.vocabulary.postings.of(tokens, messages=self.scope.messages)

    def _find(self, term: Term, sought: Sought) -> tuple[Ints, Holders]:
        own = self._postings(sought.own)
        if not (sought.related or sought.named):
            stamps = stamps_of(own)
            return stamps, Holders(keys_of(stamps), counts_of(own).astype(np.float64), np.ones(len(own)))
        stamps = self.scope.stamps(sought.tokens)
        counts, named = np.zeros(len(stamps)), np.zeros(len(stamps), np.bool_)
        counts[stamps.searchsorted(self.scope.stamps(sought.related))] = RELATIVE_COUNT
        counts[stamps.searchsorted(stamps_of(own))] = counts_of(own)
        named[stamps.searchsorted(self.scope.stamps(sought.named))] = True
        holders = holders_among(term, counts, named, np.ones(len(stamps), np.bool_))
        return stamps, holders._replace(rows=keys_of(stamps[holders.rows]))

    def _type(self, term: Term) -> list[str]:
        return [] if term.dated or self.scope.messages else [f" type {type_named(term)}"]

    def _measure(self) -> Statistics:
        """The counts and the postings are of today. For another time, count rows where they are few."""
        scope, is_past = self.scope, self.scope.where.as_of is not None
        entries, length = scope.total.shared_current, scope.total.shared_length
        threads = scope.vocabulary.count([THREADS], messages=True).shared_current
        if is_past and scope.total.shared_stored <= READ_WHOLE:
            totals = "count(*), coalesce(sum(length), 0), count(DISTINCT thread)"
            rows = scope.among(keys_of(scope.stamps([ALL], shared=True)), scope.shared)
            ((entries, length, threads),) = scope.session.rows(f"SELECT {totals} FROM {rows}")

        holders = np.zeros(len(self.sought), np.int64)
        for place, (term, sought) in enumerate(zip(self.question.terms, self.sought, strict=True)):
            tokens = [*sought.own, *(sought.related if term.exact else ()), *sought.named]
            if len(tokens) <= (0 if is_past else 1):
                holders[place] = scope.vocabulary.count(tokens, messages=scope.messages).shared_current
                continue
            stamps = scope.stamps(tokens, shared=True)
            if is_past and len(stamps) <= READ_WHOLE:
                rows = scope.among(keys_of(stamps), scope.shared)
                holders[place] = scope.session.number(f"SELECT count(*) FROM {rows}")
            else:
                holders[place] = np.count_nonzero(is_current(stamps))
        return Statistics(
            entries, np.minimum(holders, entries), length, threads if scope.messages else entries
        )
