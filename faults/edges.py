"""The stated limits, with an input of any size for each. The numbers are the manual's, and not the code's."""

import json
import os
import random
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zstandard

from faults.findings import Json
from tests.transcripts.samples import claude, jsonl
from tests.vaults.others import PASSPHRASE, cell, vault

MIB = 2**20
VAULT_SETTINGS = {"KEEPSAKE_PASSPHRASE": PASSPHRASE}


@dataclass(frozen=True)
class Fixtures:
    """Things in the workspace that a request may name."""

    records: list[str]
    conflict: str


@dataclass(frozen=True)
class CallEdge:
    what: str
    limit: int
    operation: str
    arguments: Callable[[int, Fixtures], Json]


@dataclass(frozen=True)
class FileEdge:
    """Past a limit that `warns`, the import goes on without the part. A `heavy` one is for the full size."""

    what: str
    limit: int
    ending: str
    write: Callable[[Path, int], object]
    named: str
    warns: bool = False
    heavy: bool = True


def _letters(size: int) -> str:
    return "".join(random.Random(size).choices("abcdefghij", k=size))


def _field(operation: str, name: str, limit: int, **rest: object) -> CallEdge:
    return CallEdge(
        f"{name} in {operation}", limit, operation, lambda size, _: {**rest, name: _letters(size)}
    )


def _number(operation: str, name: str, limit: int) -> CallEdge:
    return CallEdge(f"{name} in {operation}", limit, operation, lambda size, _: {name: size})


def _add(what: str, limit: int, fields: Callable[[int, Fixtures], Json]) -> CallEdge:
    return CallEdge(what, limit, "add", lambda size, known: {"text": what, **fields(size, known)})


def _link(record: str, **more: str) -> Json:
    return {"kind": "relates", "recordId": record, **more}


CALLS = (
    _field("add", "text", 20_000),
    _field("add", "factValue", 2_000, text="A value.", factKey="long value"),
    _field("recall", "query", 2_000),
    _field("forget", "reason", 2_000, topic="nothing"),
    CallEdge(
        "a rationale",
        2_000,
        "resolve",
        lambda size, known: {"conflictId": known.conflict, "outcome": "both", "rationale": _letters(size)},
    ),
    _field("add", "source", 500, text="A source."),
    _add("a link's note", 500, lambda size, known: {"links": [_link(known.records[0], note=_letters(size))]}),
    *(_field("add", name, 200, text=name) for name in ("topic", "project", "idempotencyKey")),
    _field("add", "factKey", 200, text="A key.", factValue="1"),
    _field("add", "factContext", 200, text="A context.", factKey="key", factValue="1"),
    CallEdge(
        "an external id", 200, "import", lambda n, _: {"records": [{"text": "A", "externalId": "x" * n}]}
    ),
    _add("a tag", 100, lambda size, _: {"tags": [_letters(size)]}),
    _add("tags", 50, lambda size, _: {"tags": [f"tag{number}" for number in range(size)]}),
    _add("links", 50, lambda size, known: {"links": [*map(_link, known.records[:size])]}),
    CallEdge(
        "records", 1_000, "import", lambda size, _: {"records": [{"text": f"{n}"} for n in range(size)]}
    ),
    CallEdge(
        "reports", 200, "usage", lambda n, _: {"reports": [{"generationId": f"g{i}"} for i in range(n)]}
    ),
    _number("recall", "maxItems", 200),
    _number("recall", "maxCharacters", 60_000),
    _number("inspect", "maxItems", 500),
)


def nested(levels: int) -> str:
    """A record as JSON, which has so many levels with its own."""
    return '{"text": "Deep.", "more": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"


def _padded(file: Path, start: str, size: int) -> None:
    file.write_bytes(start.encode().ljust(size))


def _notes(file: Path, size: int) -> None:
    _padded(file, "# Notes\n\nThe build is green.\n", size)


def _lines(file: Path, size: int) -> None:
    file.write_text("Lines." + "\n" * size)


def _pieces(file: Path, size: int) -> None:
    """A paragraph is parsed into three pieces, and a rule into one."""
    file.write_text("Pieces.\n" + "***\n" * (size - 3))


def _hollow(file: Path, size: int) -> None:
    """Only its start takes room on the disk, so within the limit it is refused too, but as broken JSON."""
    file.write_text('{"text": "The start."}\n' * 10_000)
    os.truncate(file, size)


def _long_line(file: Path, size: int) -> None:
    padding = "x" * (size - len(jsonl(claude(2, "user", "Long.", padding=""))))
    file.write_text(jsonl(claude(1, "user", "Short."), claude(2, "user", "Long.", padding=padding)))


def _count_values(value: object) -> int:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, members))


def _many_values(file: Path, size: int) -> None:
    """The values inside the line's own object."""
    others = _count_values(claude(2, "user", "Wide.", padding=[])) - 1
    file.write_text(
        jsonl(claude(1, "user", "Short."), claude(2, "user", "Wide.", padding=[0] * (size - others)))
    )


def _packed_transcript(file: Path, size: int) -> None:
    """It unpacks to far over 1,000 times its size, so it is the 32 MiB that decide."""
    start = jsonl(claude(1, "user", "Packed.")).encode()
    file.write_bytes(
        zstandard.compress(start + ((b" " * 9_999 + b"\n") * (size // 10_000 + 1))[len(start) : size])
    )


def _packed_export(file: Path, size: int) -> None:
    """Likewise over 200 times."""
    message = {"uuid": "m", "sender": "human", "text": "Packed.", "created_at": "2026-03-02T12:00:00Z"}
    chats = json.dumps([{"uuid": "c", "name": "A chat", "chat_messages": [message]}])
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", chats.ljust(size))


def _bracketed_vault(file: Path, size: int) -> None:
    """Four are those of its cells, its one cell, the tags and a member that holds all the rest."""
    file.write_text(vault([{**cell(1), "more": [[]] * (size - 4)}]))


FILES = (
    FileEdge("nesting in a file", 64, ".json", lambda file, n: file.write_text(nested(n)), "64", heavy=False),
    FileEdge("a file of notes", 8 * MIB, ".md", _notes, "8,388,608"),
    FileEdge("lines of notes", 1_000_000, ".md", _lines, "1,000,000 lines"),
    FileEdge("pieces of notes", 1_000_000, ".md", _pieces, "1,000,000 pieces"),
    FileEdge("a transcript's line", 16 * MIB, ".jsonl", _long_line, "too large", warns=True),
    FileEdge("a line's values", 500_000, ".jsonl", _many_values, "too large", warns=True),
    FileEdge("a compressed transcript", 32 * MIB, ".jsonl.zst", _packed_transcript, "33,554,432"),
    FileEdge("a compressed chat export", 16 * MIB, ".zip", _packed_export, "16,777,217"),
    FileEdge(
        "a vault", 128 * MIB, ".json", lambda file, n: _padded(file, vault([cell(1)]), n), "134,217,728"
    ),
    FileEdge("a vault's brackets", 4_000_000, ".json", _bracketed_vault, "4,000,000 brackets"),
    FileEdge(
        "a vault's iterations",
        10_000_000,
        ".json",
        lambda file, size: file.write_text(vault([cell(1)], iterations=size)),
        "10,000,000",
    ),
)
LARGEST_FILE = FileEdge("a file", 4 * 2**30, ".jsonl", _hollow, "4,294,967,296")
