"""Steps through JSON of any size, holding one value at a time.

The standard decoder reads each value. Event parsers would lose what an import needs: line numbers,
the spelling of numbers, and half surrogate pairs, which they replace without a word.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO, cast

from teamlore.contract import limits
from teamlore.errors import TeamloreError
from teamlore.formats.json_objects import RepeatedKeyError, without_repeats
from teamlore.formats.refusals import invalid, oversize, quoted
from teamlore.formats.source import ENTRY_CHARACTERS

_CHUNK = 2**16
_LONGEST_TOKEN = 16
"""A fault this close to the end of the buffer may be only a word or an escape cut in two."""
# Joined files leave a byte order mark between their values.
_CONTENT = re.compile("[^ \t\n\r\ufeff\x1a\x1e]")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]')
_FENCE = re.compile("```[A-Za-z]*")
_HINTS = {
    "'": "JSON needs double quotes",
    "“": "JSON needs straight double quotes",
    "/": "JSON allows no comments",
    "#": "JSON allows no comments",
}


def _integer(spelling: str) -> int | str:
    return int(spelling) if len(spelling) < 19 and spelling != "-0" else spelling


def _constant(spelling: str) -> str | None:
    # Data frames write NaN for an empty cell.
    return None if spelling == "NaN" else spelling


class JsonStream:
    """A position in a JSON text. Fractions come as strings, so that 3.10 stays 3.10."""

    def __init__(self, text: TextIO, name: str) -> None:
        self._text = text
        self._name = name
        self._decoder = json.JSONDecoder(
            object_pairs_hook=without_repeats, parse_float=str, parse_int=_integer, parse_constant=_constant
        )
        self._buffer = ""
        self._at = 0
        self._depth = 0
        self.line = 1
        self.offset = 0
        """How many characters lie behind."""

    def peek(self) -> str:
        """The first character of what comes next; empty at the end of the file."""
        while not (found := _CONTENT.search(self._buffer, self._at)):
            self._advance(len(self._buffer))
            if not self._fill():
                return ""
        self._advance(found.start())
        return found[0]

    def skip(self, mark: str) -> bool:
        """Step over `mark` if it comes next."""
        if self.peek() != mark:
            return False
        self._advance(self._at + 1)
        return True

    def skip_fence(self) -> None:
        """Step over the Markdown code fence that comes with JSON copied from a chat."""
        if self._near_the_end(self._at):
            self._fill()
        if not (fence := _FENCE.match(self._buffer, self._at)):
            raise self._broken("expected a value")
        self._advance(fence.end())

    def value(self) -> Any:
        """The next value, whole."""
        self.peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or self._near_the_end(error.pos)
                if cut and self._fill():
                    continue
                self._check_depth(error.pos)
                self._advance(error.pos)
                raise self._broken(error.msg) from None
            except RepeatedKeyError as error:
                raise self._repeated(error.args[0]) from None
            except RecursionError:
                self._check_depth(len(self._buffer))
                raise
            if not (self._near_the_end(end) and self._fill()):
                self._check_depth(end)
                self._advance(end)
                return value

    def object_if(self, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any] | None:
        """The next object, if it is already in memory and wanted. Much quicker than `members`."""
        try:
            members, end = self._decoder.raw_decode(self._buffer, self._at)
        except (json.JSONDecodeError, RepeatedKeyError, RecursionError):
            return None
        if not wanted(members):
            return None
        self._check_depth(end)
        self._advance(end)
        return cast(dict[str, Any], members)

    def elements(self) -> Iterator[int]:
        """Enter an array and count its elements from 1. The caller reads each before asking for the next."""
        return self._entries("[", "]")

    def members(self) -> Iterator[str]:
        """Enter an object and give its keys. The caller reads each value before asking for the next."""
        start, seen = self.line, set()
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._broken("expected a key in double quotes")
            key = self.value()
            if key in seen:
                raise self._repeated(key, start)
            seen.add(key)
            self._expect(":")
            yield key

    def too_long(self, size: int) -> TeamloreError:
        """The refusal for an entry that is too large to hold."""
        cause = (
            f"one entry has more than {ENTRY_CHARACTERS:,} characters. Shorten it, or if it holds "
            'many records, list them under "records"'
        )
        return oversize(self._place(), cause, size, ENTRY_CHARACTERS)

    def _entries(self, opening: str, closing: str) -> Iterator[int]:
        self._expect(opening)
        self._depth += 1
        count = 0
        while not self.skip(closing):
            count += 1
            yield count
            if not self.skip(",") and self.peek() != closing:
                raise self._broken(f"expected ',' or '{closing}'")
        self._depth -= 1

    def _expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise self._broken(f"expected '{mark}'")

    def _near_the_end(self, position: int) -> bool:
        return len(self._buffer) - position < _LONGEST_TOKEN

    def _advance(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self.offset += to - self._at
        self._at = to

    def _fill(self) -> bool:
        held = len(self._buffer) - self._at
        if held > ENTRY_CHARACTERS:
            raise self.too_long(held)
        # Doubling keeps the repeated attempts at one long value linear.
        more = self._text.read(max(_CHUNK, min(held, ENTRY_CHARACTERS + 1 - held)))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _check_depth(self, end: int) -> None:
        depth = self._depth
        if depth + sum(self._buffer.count(mark, self._at, end) for mark in "[{") <= limits.JSON_DEPTH:
            return
        for token in _STRING_OR_BRACKET.finditer(self._buffer, self._at, end):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth > limits.JSON_DEPTH:
                cause = f"the JSON is nested more than {limits.JSON_DEPTH} levels deep. Flatten it"
                raise oversize(self._place(), cause, depth, limits.JSON_DEPTH) from None

    def _place(self, line: int | None = None) -> str:
        return f"{self._name}, line {line or self.line}"

    def _repeated(self, key: str, line: int | None = None) -> TeamloreError:
        cause = f"the object that starts here has the key {quoted(key)} twice. Keep one"
        return invalid(self._place(line), cause)

    def _broken(self, fault: str) -> TeamloreError:
        rest = self._buffer[self._at : self._at + 30]
        if not rest or fault.startswith("Unterminated"):
            cause = "the file ends in the middle of its JSON, so it was probably cut short. Copy it again"
        elif fault.startswith("Invalid control"):
            cause = "not valid JSON: a string is not closed, or holds a raw tab or line break. Correct it"
        else:
            fault = _HINTS.get(rest[0]) or fault[0].lower() + fault[1:]
            if rest[0] in "]}" and self._buffer[: self._at].rstrip().endswith(","):
                fault = "JSON allows no comma after the last entry"
            cause = f"not valid JSON at {quoted(rest.splitlines()[0])}: {fault}. Correct it"
        return invalid(self._place(), cause)
