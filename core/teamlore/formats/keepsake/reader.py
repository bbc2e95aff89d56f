"""Reads a vault or a pack for an import. The file proves no author, so each is only a claimed one."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from teamlore.contract import limits
from teamlore.contract.fields import EVERY_PROJECT, MESSAGE, UNSTORABLE
from teamlore.formats.keepsake import files, tags
from teamlore.formats.keepsake.cells import UUID, Cell, moment_of, tidied
from teamlore.formats.keepsake.from_records import ORIGIN, cell_text
from teamlore.formats.keepsake.passphrases import unlock
from teamlore.formats.keepsake.vaults import Container
from teamlore.formats.pieces import exact_pieces
from teamlore.formats.refusals import quoted
from teamlore.formats.rows import Row
from teamlore.formats.source import Source
from teamlore.redaction import Redactor

_AS_GIVEN = {
    "id": "externalId",
    "author": "claimedAuthor",
    "topic": "topic",
    "type": "type",
    "project": "project",
    "fact-key": "factKey",
    "fact-value": "factValue",
    "fact-context": "factContext",
    "source": "source",
    "confidence": "confidence",
    "expires": "expiresAt",
    "scope": "scope",
}
_KNOWN = frozenset({*_AS_GIVEN, "version", "origin", "status", "microseconds", "text"})
_SPEAKERS = ("user", "assistant", "system")


def recognises(source: Source) -> bool:
    """Whether the file is meant as a vault or a pack, valid or not."""
    return files.kind_of(source.path) is not None


def read(source: Source) -> Iterator[Row]:
    """An import reads twice, the second time under the write lock, so the rows are kept."""
    kept = source.reading.kept_rows
    if source.path not in kept:
        kept[source.path] = _rows(source)
    return iter(kept[source.path])


def _rows(source: Source) -> list[Row]:
    contents = files.load(source.path, source.reading)
    if isinstance(contents, Container):
        contents, _ = unlock(contents, source.reading.passphrases)
    for flaw in contents.faults:
        source.warn(flaw)
    rows = [
        Row(f"{source.name}, cell {number}", part)
        for number, cell in enumerate(contents.cells, 1)
        if tidied(cell.text)
        for part in _parts(_record(cell, source), source)
    ]
    # Copies go last, so that one whose original is in the same file is known for what it is.
    return sorted(rows, key=lambda row: "parents" in row.data)


def _record(cell: Cell, source: Source) -> dict[str, Any]:
    fields, labels = tags.split(cell.tags)
    record: dict[str, Any]
    if "id" in fields:
        # One of ours. If it names no project it is global, whatever project the importer works in.
        record = {"project": EVERY_PROJECT}
    else:
        # An id such as "1" would be taken for that of another file's cell.
        known_as = cell.id.lower() if UUID.fullmatch(cell.id.lower()) else f"keepsake:{cell.hash}"
        record = {"externalId": known_as, "source": _fitted(cell.source, limits.SOURCE, source) or None}
        if cell.role in _SPEAKERS:
            record |= {"type": MESSAGE, "claimedAuthor": cell.role}
    record |= {key: fields[name] for name, key in _AS_GIVEN.items() if name in fields}

    # Believed only as another spelling, or a tag could replace the text that people read.
    exact = fields.get("text", "")
    text = exact if exact and cell_text(exact) == cell.text else tidied(cell.text)
    record |= {"text": _storable(text, source), "tags": _labels(labels, source)}
    moment = moment_of(cell.created_at)
    # Other writers give the epoch for a time that they do not know.
    if moment and (moment.timestamp() or "id" in fields):
        rest = fields.get("microseconds", "")
        rest = rest if re.fullmatch("[0-9]{1,3}", rest) and not moment.microsecond % 1000 else "0"
        record["occurredAt"] = (moment + timedelta(microseconds=int(rest))).isoformat()
    if ORIGIN.fullmatch(fields.get("origin", "")):
        record["parents"] = [fields["origin"]]

    if fields.get("status") in ("overruled", "superseded"):
        source.warn(f"it holds {fields['status']} records, which are imported as current ones")
    for name in sorted(fields.keys() - _KNOWN):
        source.warn(f"the field {quoted(name)} in its tags is unknown to this release, and was left out")
    return record


def _labels(labels: list[str], source: Source) -> list[str]:
    distinct = list(dict.fromkeys(filter(None, (_fitted(label, limits.TAG, source) for label in labels))))
    if len(distinct) > limits.TAGS:
        source.warn(f"only the first {limits.TAGS} tags of a cell were kept")
    return distinct[: limits.TAGS]


def _fitted(label: str, limit: int, source: Source) -> str:
    """Nobody can edit a cell without breaking its hash, so what does not fit is mended, not refused."""
    label = _storable(label.strip(), source)
    if len(label) <= limit:
        return label
    source.warn(f"a tag or source was cut to {limit} characters")
    # What a cut leaves of a credential would not be known for one.
    return Redactor().clean(label)[:limit]


def _storable(text: str, source: Source) -> str:
    text, count = UNSTORABLE.subn("\ufffd", text)
    if count:
        source.warn("NUL characters and halves of surrogate pairs cannot be stored, and became U+FFFD")
    return text


def _parts(record: dict[str, Any], source: Source) -> Iterator[dict[str, Any]]:
    text = record["text"]
    if len(text) <= limits.TEXT:
        yield record
        return
    source.warn(f"a cell of more than {limits.TEXT:,} characters became several records")
    for number, piece in enumerate(exact_pieces(text), 1):
        suffix = f":{number}" if number > 1 else ""
        yield {**record, "text": piece, "externalId": record["externalId"] + suffix}
