"""Which statements make up the digest of a stretch of records."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import regex

from teamlore.contract.fields import MESSAGE
from teamlore.folding import fold_name
from teamlore.memory.digests.claims import ASKED, Claim, claims, quoted, restated
from teamlore.memory.digests.details import (
    denies,
    denies_in_another_language,
    has_number,
    is_foreign,
    telling_words,
)
from teamlore.memory.digests.sentences import sentences
from teamlore.memory.digests.worth import ways_to_call, worth
from teamlore.memory.statements import Statement
from teamlore.memory.stored import Stored
from teamlore.memory.suggestions import Gist

CRITICAL = "critical"

_SHARE = 0.19
_LEAST_ROOM = 400
# What numbers and negations may take of the room. Past it the digest grows, so that they crowd nothing out.
_SHARE_OF_ROOM_FOR_KEPT = 0.6
_SECOND_FROM_A_RECORD = 0.3
_REST_OF_A_RECORD = 0.5
_LONGEST_QUESTION = 300
_WORDS_IN_A_BARE_ANSWER = 4
_YES_OR_NO = regex.compile(r"(?:yes|yeah|yep|no|nope|never|not yet)(?:$|[,.!])", regex.IGNORECASE)


@dataclass(slots=True)
class Line:
    """One item of a digest. Without a claim, it is its source word for word."""

    source: Statement
    place: int
    """Among all that the source says, chosen or not."""
    claim: Claim | None = None
    model: str | None = None
    is_foreign: bool = False
    question: Stored | None = None
    """The message that it answers and quotes."""
    repeats: tuple[Stored, ...] = ()
    """Later messages that say the same."""


@dataclass(slots=True)
class _Candidate:
    line: Line
    worth: float
    is_kept: bool

    @property
    def length(self) -> int:
        return len(self.line.claim.text if self.line.claim else self.line.source.versions[0].said.text)


def choose(stretch: Sequence[Statement], gists: Mapping[str, list[Gist]]) -> list[Line]:
    """In the order of their sources, which must be in time order."""
    candidates = _without_repeats(list(_Reading(stretch, gists).candidates()))
    room = max(_LEAST_ROOM, _SHARE * sum(len(source.versions[0].said.text) for source in stretch))
    room -= min(_SHARE_OF_ROOM_FOR_KEPT * room, sum(c.length for c in candidates if c.is_kept))
    for candidate in sorted(candidates, key=lambda c: -c.worth / c.length):
        if not candidate.is_kept and candidate.worth > 0 and candidate.length <= room:
            candidate.is_kept = True
            room -= candidate.length
    return [candidate.line for candidate in candidates if candidate.is_kept]


def _speaker(version: Stored) -> str:
    return version.said.claimed_author or version.author_name


def _is_plain_message(source: Statement) -> bool:
    first, standing = source.versions[0], source.standing
    is_marked = first.said.fact_key or standing.status != "current" or standing.updates
    return first.said.type == MESSAGE and not is_marked


def _is_word_for_word(source: Statement) -> bool:
    """A dispute may turn on any word."""
    tags = (fold_name(tag) for version in source.versions for tag in version.said.tags)
    return source.standing.status == "disputed" or CRITICAL in tags


def _speaks_for_others(source: Statement, lines: list[Line]) -> bool:
    """Several authors wrote the same text, and its statements name only the first."""
    speaker = _speaker(source.versions[0])
    is_shared = any(_speaker(version) != speaker for version in source.versions)
    return is_shared and any(line.claim and speaker in line.claim.text for line in lines)


def _without_repeats(candidates: list[_Candidate]) -> list[_Candidate]:
    firsts: dict[object, _Candidate] = {}
    repeats: dict[object, dict[int, Stored]] = {}
    for candidate in candidates:
        line, version = candidate.line, candidate.line.source.versions[0]
        key: object = id(candidate)
        if line.claim and not line.question:
            among = version.said.project_key if _is_plain_message(line.source) else version.pk
            key = (line.claim.text, line.model, _speaker(version), among)
        first = firsts.setdefault(key, candidate)
        first.is_kept |= candidate.is_kept
        if first.line.source is not line.source:
            repeats.setdefault(key, {})[version.pk] = version
    for key, versions in repeats.items():
        firsts[key].line.repeats = tuple(versions.values())
    return list(firsts.values())


class _Reading:
    """Goes through a stretch in order, knowing what was said and asked before."""

    def __init__(self, stretch: Sequence[Statement], gists: Mapping[str, list[Gist]]) -> None:
        self._stretch = stretch
        self._gists = gists
        self._speakers = {_speaker(source.versions[0]) for source in stretch}
        self._names = ways_to_call(self._speakers)
        self._heard: Counter[str] = Counter()
        self._asked: tuple[Stored, Claim] | None = None

    def candidates(self) -> Iterator[_Candidate]:
        for source in self._stretch:
            version = source.versions[0]
            if self._asked and not self._may_answer(version, self._asked[0]):
                self._asked = None
            lines = [] if _is_word_for_word(source) else self._lines(source)
            if _speaks_for_others(source, lines):
                lines = []
            found = [self._weighed(line) for line in lines]
            if found:
                best = max(found, key=lambda c: c.worth if c.line.is_foreign else c.worth / c.length)
                # Somebody chose to write a fact down, and small talk is known only in English.
                best.is_kept |= not _is_plain_message(source) or best.line.is_foreign
                others = [other for other in found if other is not best]
                # A citation also leads to the rest of the record, which is then worth less to repeat.
                best.worth += _REST_OF_A_RECORD * sum(other.worth for other in others)
                for other in others:
                    other.worth *= _SECOND_FROM_A_RECORD
            elif _is_word_for_word(source) or not _is_plain_message(source):
                found = [_Candidate(Line(source, 0), 0, is_kept=True)]
            yield from found
            self._heard.update(telling_words(version.said.text))
            last = lines[-1].claim if lines and not lines[-1].question else None
            self._asked = (version, last) if last and last.is_quoted and last.action == ASKED else None

    @staticmethod
    def _may_answer(version: Stored, question: Stored) -> bool:
        is_talk = version.said.type == question.said.type == MESSAGE
        is_same_thread = is_talk and version.said.project_key == question.said.project_key
        return is_same_thread and _speaker(version) != _speaker(question)

    def _lines(self, source: Statement) -> list[Line]:
        version = source.versions[0]
        if gists := self._gists.get(version.id):
            return [
                Line(source, place, restated(gist.subject, gist.action, gist.object), gist.model)
                for place, gist in enumerate(gists)
            ]
        speaker = _speaker(version)
        listeners = self._speakers - {speaker}
        lines: list[Line] = []
        for sentence in sentences(version.said.text.removeprefix(f"{speaker}: ")):
            if not lines and (answer := self._bare_answer(source, sentence.text)):
                lines.append(answer)
            elif is_foreign(sentence.text):
                lines.append(Line(source, len(lines), quoted(sentence.text, speaker), is_foreign=True))
            else:
                for claim in claims(sentence, speaker, listeners, trim=_is_plain_message(source)):
                    lines.append(Line(source, len(lines), claim))
        return lines

    def _bare_answer(self, source: Statement, sentence: str) -> Line | None:
        """`No.` or `About 40.` says nothing without its question."""
        if self._asked is None or len(sentence.split()) > _WORDS_IN_A_BARE_ANSWER:
            return None
        asker, question = self._asked
        if len(question.text) > _LONGEST_QUESTION or not (_YES_OR_NO.match(sentence) or has_number(sentence)):
            return None
        answer = quoted(sentence.rstrip(".!"), _speaker(source.versions[0]))
        # `after`, because a message between the two may have been forgotten or left out.
        both = replace(answer, object=f"{answer.object} after {question.text}")
        return Line(source, 0, replace(both, words=f"{answer.words} {question.words}"), question=asker)

    def _weighed(self, line: Line) -> _Candidate:
        claim = line.claim
        assert claim is not None
        value = worth(claim, self._heard, self._names, is_reply=self._asked is not None and line.place < 2)
        is_told = not (claim.is_quoted and claim.action == ASKED)
        is_denial = denies(claim.words) or (line.is_foreign and denies_in_another_language(claim.words))
        is_kept = is_told and (is_denial or has_number(claim.words))
        return _Candidate(line, max(value, 1.0) if line.model else value, is_kept)
