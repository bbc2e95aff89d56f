"""Which stored terms stand in part for a term of the question."""

from collections.abc import Iterable

import regex

ROOT = 4
"""Relatives begin with the same letters, at least this many."""
LONGEST_WORD = 16

_LONGEST_ENDING = 5
# The group is what all forms of one hash, or all releases of one series, begin with.
_SHORTENABLE = regex.compile(r"([0-9a-f]{7})[0-9a-f]*|(\d+\.\d+)(?:\.\d+)*")


def is_word(term: str) -> bool:
    """Whether a stored term can be the relative of another."""
    return ROOT <= len(term) <= LONGEST_WORD and term.isalpha()


def is_relative(asked: str, held: str) -> bool:
    """One word begins with the other: `auth` and `authent`."""
    return (
        (held.startswith(asked) or asked.startswith(held))
        and 0 < abs(len(held) - len(asked)) <= _LONGEST_ENDING
        and len(asked) >= ROOT
        and is_word(held)
    )


def relatives_among(asked: str, words: Iterable[str]) -> list[str]:
    """Those that `is_relative` accepts. Hundreds of words can share a root, and most fail the first test."""
    start = asked[: max(ROOT, len(asked) - _LONGEST_ENDING)]
    return [word for word in words if word.startswith(start) and is_relative(asked, word)]


def short_form(term: str) -> str:
    """What the other forms of a hash, a version or a decimal begin with. Empty for any other term."""
    match = _SHORTENABLE.fullmatch(term)
    return (match[1] or match[2].rstrip("0")) if match else ""


def is_other_form(asked: str, held: str) -> bool:
    """The same hash or decimal at another length, or a release of this version: `3.11.4`."""
    if is_word(held) or not short_form(asked) or short_form(held) != short_form(asked):
        return False
    if "." in asked:
        is_same_decimal = held != asked and held.count(".") == asked.count(".") == 1
        return is_same_decimal or held.startswith(asked + ".")
    shorter, longer = sorted((asked, held), key=len)
    # A number that begins another number has nothing to do with it.
    return shorter != longer and longer.startswith(shorter) and not longer.isdigit()
