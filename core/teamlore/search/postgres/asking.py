"""A question's terms as the workspace's tokens, and reading what rows make of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from teamlore.search.arrays import Ints
from teamlore.search.candidates import Statistics
from teamlore.search.dates import within
from teamlore.search.forms import LONGEST_WORD, ROOT, is_other_form, is_relative, short_form
from teamlore.search.pool import RELATIVE_COUNT, Holders, holders_among, name_words, type_named
from teamlore.search.postgres.scope import READ_WHOLE, Scope
from teamlore.search.postgres.tokens import ALL, THREADS, Vocabulary, any_of, held
from teamlore.search.question import Question, Term

Columns = dict[str, Ints]


def merged(parts: Sequence[Columns]) -> Columns:
    """Each entry once, in order of key."""
    once = np.unique(np.concatenate([part["key"] for part in parts]), return_index=True)[1]
    return {name: np.concatenate([part[name] for part in parts])[once] for name in parts[0]}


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

    def read(self, source: str, extra: Mapping[str, str] | None = None) -> Columns:
        """What `holders` and a `Pool` need of some entries, in order of key."""
        session = self.scope.session
        wanted = {name: name for name in ("key", "length", "occurred_at")} | {"group": self.scope.group}
        for place, (term, sought) in enumerate(zip(self.question.terms, self.sought, strict=True)):
            cases = []
            if sought.own:
                repeats = f"cardinality(array_positions(repeats, {session.bind(term.text, 'text')}))"
                cases.append(f"WHEN {held(session, any_of(sought.own))} THEN 1 + {repeats}")
            if sought.related:
                cases.append(f"WHEN {held(session, any_of(sought.related))} THEN -1")
            if cases:
                wanted[f"count {place}"] = f"CASE {' '.join(cases)} ELSE 0 END"
            if sought.named and not term.dated:
                wanted[f"named {place}"] = f"({held(session, any_of(sought.named))})::int"
        return merged([session.columns({**wanted, **(extra or {})}, source)])

    def holders(self, columns: Columns) -> list[Holders]:
        """Of rows that `read` gave."""
        nothing = np.zeros(len(columns["key"]), np.int64)
        found = []
        for place, term in enumerate(self.question.terms):
            counts = columns.get(f"count {place}", nothing)
            named = columns.get(f"named {place}", nothing) > 0
            if term.dated:
                named = within(self.question.periods, columns["occurred_at"])
            found.append(
                holders_among(term, np.where(counts < 0, RELATIVE_COUNT, counts), named, nothing == 0)
            )
        return found

    def _type(self, term: Term) -> list[str]:
        return [] if term.dated or self.scope.messages else [f" type {type_named(term)}"]

    def _measure(self) -> Statistics:
        """The stored counts are of today, and of single tokens. Where they will not do, count rows."""
        scope, is_past = self.scope, self.scope.where.as_of is not None
        is_small = scope.total.shared_stored <= READ_WHOLE
        entries, length = scope.total.shared_current, scope.total.shared_length
        threads = scope.vocabulary.count([THREADS], messages=True).shared_current
        if is_past and is_small:
            totals = "count(*), coalesce(sum(length), 0), count(DISTINCT thread)"
            ((entries, length, threads),) = scope.session.rows(f"SELECT {totals} FROM {scope.sharing([ALL])}")

        holders = np.zeros(len(self.sought), np.int64)
        counting = {}
        for place, (term, sought) in enumerate(zip(self.question.terms, self.sought, strict=True)):
            parts = [sought.own, sought.related if term.exact else [], sought.named]
            counts = [scope.vocabulary.count(part, messages=scope.messages) for part in parts]
            holders[place] = max(count.shared_current for count in counts)
            tokens = [token for part in parts for token in part]
            is_few = is_small or sum(count.shared_stored for count in counts) <= READ_WHOLE
            if is_few and len(tokens) > (0 if is_past else 1):
                counting[place] = f"(SELECT count(*) FROM {scope.sharing(tokens)})"
        if counting:
            holders[list(counting)] = scope.session.rows(f"SELECT {', '.join(counting.values())}")[0]
        return Statistics(
            entries, np.minimum(holders, entries), length, threads if scope.messages else entries
        )
