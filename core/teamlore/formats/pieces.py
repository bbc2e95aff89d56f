"""Makes text that nobody wrote for Teamlore fit into records."""

import re
import unicodedata
from collections.abc import Iterator

from teamlore.contract import limits

PIECE = limits.TEXT * 4 // 5
"""Leaves room for redaction, whose placeholders can lengthen a text."""

_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_UNSTORABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_KEY_BEGINS, _KEY_ENDS = "-----BEGIN", "-----END"


def storable(text: str) -> str:
    """Without terminal colours, and with U+FFFD for other controls and for half a surrogate pair."""
    return _UNSTORABLE.sub("\ufffd", _COLOUR.sub("", text))


def keyword(value: object) -> str | None:
    """The name of a role or a type, however a hand that edited the file spelled it."""
    return (
        unicodedata.normalize("NFKC", value[:100]).casefold().strip(" .") if isinstance(value, str) else None
    )


def label(value: object, limit: int) -> str | None:
    """A title or a name on one line, cut between words, so that no part of a credential escapes redaction."""
    if not isinstance(value, str | int):
        return None
    return next(pieces(" ".join(storable(str(value)).split()), limit * 4 // 5), "").strip() or None


def pieces(text: str, size: int = PIECE) -> Iterator[str]:
    """`exact_pieces`, without the line breaks at their ends."""
    return (piece.strip("\n") for piece in exact_pieces(text, size))


def exact_pieces(text: str, size: int = PIECE) -> Iterator[str]:
    """Cut between paragraphs, lines or words, and not inside a key: its halves would not be redacted."""
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            cuts = (text.rfind(mark, start + size // 2, end) for mark in ("\n\n", "\n", " ", ",", '"'))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
            key = text.rfind(_KEY_BEGINS, start, end)
            if key > start and not 0 <= text.find(_KEY_ENDS, key, end) < end - 60:
                end = key
        if text[start:end].strip():
            yield text[start:end]
        start = end
