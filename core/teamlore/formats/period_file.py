"""Reads the file of `teamlore rewards simulate`: one period's units, by layer and address."""

import io
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from teamlore.contract.limits import REQUEST_BYTES
from teamlore.errors import TeamloreError
from teamlore.formats.json_stream import JsonStream
from teamlore.formats.refusals import invalid, oversize, quoted
from teamlore_rewards import RewardsError
from teamlore_rewards.addresses import checksummed, parse_address
from teamlore_rewards.policy import LAYERS, MEMORY, SPEND
from teamlore_rewards.split import MOST_UNITS

_UNITS = {MEMORY: "credits", SPEND: "micro-dollars"}
_SHAPE = '{"memory": {address: credits}, "spend": {address: microDollars}}'
_COUNT = re.compile(r"0*([0-9]{1,16})(?:\.0)?")
"""Data frames write 5 as 5.0. Not 5.000, which to some is five thousand."""
_QUOTABLE = 42
"""Anything longer could be a private key."""


def read_period(file: str) -> dict[str, Counter[str]]:
    """Addresses are in lower case. The counts of an address that comes again, in any spelling, are summed."""
    name = "standard input" if file == "-" else file
    return _Reader(_text_of(file, name), name).period()


def _text_of(file: str, name: str) -> str:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as source:
            data = source.read(REQUEST_BYTES + 1)
    except OSError as error:
        raise invalid(name, f"it cannot be read ({error.strerror}). Check the path") from None
    if len(data) > REQUEST_BYTES:
        cause = f"it has more than {REQUEST_BYTES:,} bytes. Leave out the addresses that earned nothing"
        raise oversize(name, cause, len(data), REQUEST_BYTES)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        cause = f"this is not {error.encoding.upper()} text. Save the file as JSON in UTF-8"
        raise invalid(f"{name}, byte {error.start + 1:,}", cause) from None


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._stream = JsonStream(io.StringIO(text, newline=None), name)
        self._name = name

    def period(self) -> dict[str, Counter[str]]:
        units: dict[str, Counter[str]] = {layer: Counter() for layer in LAYERS}
        for layer in self._keys(f"expected one JSON object. Write {_SHAPE}"):
            if layer not in LAYERS:
                shown = f" {quoted(layer)}" if len(layer) <= _QUOTABLE else ""
                raise self._invalid(f"unknown key{shown}. Write {_SHAPE}")
            if self._stream.peek() == "n" and self._stream.value() is None:
                continue
            for key in self._keys(f'"{layer}" must be an object. Write {{address: {_UNITS[layer]}}}'):
                self._add(units[layer], layer, key)
        if self._stream.peek():
            raise self._invalid("more follows the period's object. Keep one period to a file")
        return units

    def _add(self, counts: Counter[str], layer: str, key: str) -> None:
        try:
            address = parse_address(key)
        except RewardsError as error:
            raise self._invalid(f'a key in "{layer}" is not an address to pay. {error}') from None
        value = self._stream.value()
        # The stream gives a fraction as it was spelled, so no float can round it.
        count = _COUNT.fullmatch(str(value)) if type(value) in (int, str) else None
        counts[address] += int(count[1]) if count else 0
        if not count or counts[address] > MOST_UNITS:
            raise self._invalid(
                f'the "{layer}" of {checksummed(address)} must be a whole number of {_UNITS[layer]}, '
                f"in digits alone, from 0 to {MOST_UNITS:,} in all"
            )

    def _keys(self, otherwise: str) -> Iterator[str]:
        """As the stream's `members`, but a key may come again."""
        stream = self._stream
        if not stream.skip("{"):
            if stream.peek():
                stream.value()
            raise self._invalid(otherwise)
        while not stream.skip("}"):
            if not isinstance(key := stream.value(), str):
                raise self._broken("a key in double quotes")
            if not stream.skip(":"):
                raise self._broken("':' after a key in double quotes")
            yield key
            if not stream.skip(",") and stream.peek() != "}":
                raise self._broken("',' or '}'")

    def _broken(self, expected: str) -> TeamloreError:
        if not self._stream.peek():
            return self._invalid("the file ends in the middle of its JSON. Copy it again")
        return self._invalid(f"not valid JSON: expected {expected}. Correct it")

    def _invalid(self, cause: str) -> TeamloreError:
        return invalid(f"{self._name}, line {self._stream.line}", cause)
