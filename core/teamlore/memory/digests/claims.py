"""From a sentence to subject, action and object.

The three parts are the sentence's own words in their order, so a verb wrongly guessed changes no meaning.
Whatever has no plain subject and verb is quoted instead, with the speaker as its subject.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import regex

from teamlore.memory.digests import english
from teamlore.memory.digests.details import has_number, particulars
from teamlore.memory.digests.rewording import is_past, named, uncontracted, unpadded
from teamlore.memory.digests.sentences import Sentence, masked
from teamlore.search.lexicon import ENGLISH_STOP_WORDS

SAID, ASKED = "said", "asked"

_LONGEST_SUBJECT = 7
_LONGEST_TO_SPLIT = 1_000
_SHORTEST_HEAD = 5
# Stands for the speaker until the parts are found, since a name can be any words.
_SPEAKER = "\U0010fffd"

_OPENER = regex.compile(
    r"(?:(?:\L<words>|by the way|guess what|of course|thank you|so|and|but|now)(?:[,!:]| [-–—])"
    r"|(?:\L<words>|so|and|but)(?= (?:I|we|my|our)\b)|hey|hi|wow|oh|thanks(?! to| for)|and|but) ",
    regex.IGNORECASE,
    words=english.INTERJECTIONS,
)
_ADDRESS = regex.compile(r"^(\p{Lu}\p{L}+)(?:[,!]| [-–—]) |, (\p{Lu}\p{L}+)$")
_WHEN = regex.compile(
    r"((?:last|next|this) \w+|yesterday|today|tomorrow|recently|lately|(?:\w+ ){2,3}ago|on \w+day),? ",
    regex.IGNORECASE,
)
_CLAUSE_BREAK = regex.compile(
    r"(?:(?P<firm>; | ?[–—] ?| -{1,2} |(?<=\p{L})-{1,2} )|,? and |, so |, )"
    r"(?=(?:I|[Ww]e|[Ii]t|[Tt]hey|[Hh]e|[Ss]he|[Yy]ou|[Tt]hat(?='s| is| was))\b[' ])"
)
# Not a dash or a participle: `— in the dry run` and `, ignoring the checks` change what came before.
_AFTERWORD = regex.compile(
    r", (?:which|so) |,? and (?=\L<verbs> |\w\w+ed )",
    verbs=english.PAST | english.THIRD_PERSONS | english.AUXILIARIES,
)
_NOT_IN_A_SUBJECT = frozenset(
    {"that", "who", "which", "to", "if", "when", "where", "how", "since", "but", "-"}
)


@dataclass(frozen=True, slots=True)
class Claim:
    subject: str
    action: str
    object: str
    words: str
    """The source's words that it stands for."""
    is_quoted: bool = False

    @property
    def text(self) -> str:
        return " ".join(filter(None, (self.subject, self.action, self.object)))


def quoted(sentence: str, speaker: str) -> Claim:
    action = ASKED if sentence.rstrip("!").endswith(("?", "？", "؟")) else SAID
    return Claim(speaker, action, f'"{sentence}"', sentence, is_quoted=True)


def restated(subject: str, action: str, object: str) -> Claim:
    """A language model's statement, which stands for its own words."""
    claim = Claim(subject, action, object, "")
    return replace(claim, words=claim.text)


def claims(sentence: Sentence, speaker: str, listeners: Collection[str], *, trim: bool) -> Iterator[Claim]:
    """What an English sentence states. With `trim`, a long clause may lose an ending that adds no detail."""
    text = (sentence.stands_alone and _bare(sentence.text, listeners)) or sentence.text
    if not sentence.stands_alone or "?" in masked(text) or _SPEAKER in text:
        yield quoted(text, speaker)
        return
    is_whole = len(text) > _LONGEST_TO_SPLIT or english.DOUBT.search(text)
    for clause in [text] if is_whole else _clauses(text):
        short = _trimmed(clause) if trim and not (is_whole or _is_limited(clause)) else clause
        yield _claim(short, speaker) or quoted(clause, speaker)


def _bare(sentence: str, listeners: Collection[str]) -> str:
    """Without interjections, the name of whoever is spoken to, and the full stop."""

    def unless_a_listener(match: regex.Match[str]) -> str:
        # After a comma, a name may also be the end of a list or an apposition.
        is_address = match[1] or len(match.string.split(maxsplit=6)) <= 6
        name = match[1] or match[2]
        is_listener = len(name) > 2 and any(listener.startswith(name) for listener in listeners)
        return (
            "" if is_address and is_listener and "," not in match.string.replace(match[0], "") else match[0]
        )

    start = 0
    while opener := _OPENER.match(sentence, start):
        start = opener.end()
    text = sentence[start:]
    return _ADDRESS.sub(unless_a_listener, text if text.endswith("..") else text.rstrip(".!"))


def _is_limited(clause: str) -> bool:
    return bool(english.LIMIT.search(clause) or english.NEGATION.search(clause))


def _clauses(text: str) -> Iterator[str]:
    start = 0
    for found in _CLAUSE_BREAK.finditer(masked(text)):
        head = text[start : found.start()]
        if english.LIMIT.search(text, found.end()) or (_is_limited(head) and not found["firm"]):
            continue
        # `Last week` in the first clause dates the second too, and `Bo and I` is one subject.
        if not _WHEN.match(head) and _parts(uncontracted(head)):
            yield head
            start = found.end()
    yield text[start:]


def _trimmed(clause: str) -> str:
    for found in _AFTERWORD.finditer(masked(clause)):
        head, tail = clause[: found.start()], clause[found.start() :]
        says_more = particulars(f"a{tail}") or english.TIME.search(tail) or english.SETTLING.search(tail)
        is_a_list = "and" in found[0] and (" between " in head or " both " in head or len(tail.split()) < 4)
        if len(head.split()) >= _SHORTEST_HEAD and not (says_more or is_a_list or has_number(tail)):
            parts = _parts(uncontracted(head))
            if parts and len(parts[2].split()) > 2:
                return head
    return clause


def _claim(clause: str, speaker: str) -> Claim | None:
    when = _WHEN.match(clause)
    rest = clause[when.end() :] if when and not is_past(clause[when.end() :].partition(" ")[0]) else clause
    parts = _parts(named(uncontracted(rest), _SPEAKER))
    if parts is None:
        return None
    subject, action, object = parts
    if subject.partition(" ")[0] in english.PRONOUNS | english.DETERMINERS:
        subject = subject[0].upper() + subject[1:]
    # Under a negation, articles and intensifiers matter: `not the cause`, `not very safe`.
    if not english.NEGATION.search(rest):
        action, object = unpadded(action), unpadded(object)
    subject, action, object = (part.replace(_SPEAKER, speaker) for part in (subject, action, object))
    if when and rest != clause:
        time = when[1][0].lower() + when[1][1:]
        # At the end, it could be read as dating a later clause.
        if (
            english.TIME.search(rest)
            or _CLAUSE_BREAK.search(rest)
            or english.DOUBT.search(rest)
            or _is_limited(rest)
        ):
            action = f"{time} {action}"
        else:
            object = f"{object} {time}".lstrip()
    return Claim(subject, action, object, clause)


def _parts(clause: str) -> tuple[str, str, str] | None:
    words = clause.split()
    lowered = [word.lower() for word in words]
    verb = _verb_at(words, lowered)
    if verb is None:
        return None
    start, end = verb, verb
    while start > 1 and (lowered[start - 1] in english.ADVERBS or words[start - 1] == "longer"):
        start -= 2 if lowered[start - 2 : start] == ["no", "longer"] and start > 2 else 1
    while end + 1 < len(words) and _goes_on(lowered, verb, end):
        end += 1
    return " ".join(words[:start]), " ".join(words[start : end + 1]), " ".join(words[end + 1 :])


def _verb_at(words: list[str], lowered: list[str]) -> int | None:
    """Where the first verb after a subject is."""
    if len(words) < 2 or not _may_start_a_subject(lowered[0], lowered[1]):
        return None
    before = lowered[0]
    for place in range(1, min(len(words), _LONGEST_SUBJECT + 1)):
        word = words[place].rstrip(",:")
        is_pronoun = before in english.PRONOUNS or before == _SPEAKER
        if before[-1] in ",:;" or word in _NOT_IN_A_SUBJECT:
            return None
        if word in english.ADVERBS or lowered[place : place + 2] == ["no", "longer"] or word == "longer":
            continue
        is_noun = before in english.DETERMINERS - english.POINTERS or before.endswith("'s")
        is_finite = is_past(word) or word in english.THIRD_PERSONS
        if word in english.AUXILIARIES:
            return place
        if is_pronoun:
            return place if word.isalpha() and word not in ENGLISH_STOP_WORDS else None
        if not is_noun and (is_finite or (word in english.VERBS and before.endswith("s"))):
            following = lowered[place + 1 : place + 2]
            # In `the unit tests are slow`, the verb is still to come.
            if not (following and following[0] in english.AUXILIARIES):
                return place
        before = lowered[place]
    return None


def _may_start_a_subject(first: str, second: str) -> bool:
    if first in english.NO_SUBJECT_STARTS or first in english.AUXILIARIES or first in english.INTERJECTIONS:
        return False
    is_a_verb = first in english.VERBS or first in english.THIRD_PERSONS or is_past(first)
    return not is_a_verb or second in english.AUXILIARIES or is_past(second) or second in english.VERBS


def _goes_on(lowered: list[str], verb: int, end: int) -> bool:
    """Whether the word after `end` is still part of the action: `has not been deployed`."""
    last, word = lowered[end], lowered[end + 1].rstrip(",")
    if last not in english.AUXILIARIES and (end == verb or last not in english.ADVERBS):
        return False
    if word in english.AUXILIARIES or word in english.ADVERBS - {"all", "both"}:
        return True
    helper = next(w for w in reversed(lowered[verb : end + 1]) if w in english.AUXILIARIES)
    if helper.startswith(("am", "is", "are", "was", "were", "be", "ha")):
        return is_past(word) or (word.endswith("ing") and not word.endswith("thing"))
    return word.isalpha() and word not in ENGLISH_STOP_WORDS
