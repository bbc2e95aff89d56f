"""Reads a file of any known format, which its content decides."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from teamlore.contract import limits
from teamlore.errors import TeamloreError
from teamlore.formats import folders, json_files, mcp_memory, mem0, notes, tables
from teamlore.formats.chat_exports import archive
from teamlore.formats.chat_exports import reader as chat_exports
from teamlore.formats.columns import folded
from teamlore.formats.controls import without_controls
from teamlore.formats.keepsake import reader as keepsake
from teamlore.formats.peeking import first_record
from teamlore.formats.refusals import invalid, quoted
from teamlore.formats.rows import Reading, Row
from teamlore.formats.source import Source
from teamlore.formats.table_layout import layout_of
from teamlore.formats.transcripts import compressed
from teamlore.formats.transcripts import reader as transcripts


class Reader(Protocol):
    """A module that reads one format."""

    def recognises(self, source: Source, /) -> bool:
        """Whether the file is of this format, judged by its start."""

    def read(self, source: Source, /) -> Iterator[Row]:
        """Its rows, one at a time."""


BINARY_READERS: tuple[Reader, ...] = (compressed, keepsake)
"""Asked before the file is taken as text, so they judge by its first bytes."""
TEXT_READERS: tuple[Reader, ...] = (notes, transcripts, chat_exports, mcp_memory, mem0, json_files, tables)
"""The first that recognises a file reads it, so a particular format goes before a general one."""

_AS_CSV = "Save the sheet as CSV, and import that"
_KNOWN = (
    "Import reads transcripts, chat exports, Markdown notes, JSON, JSON Lines, CSV with a header that has "
    "a text column, vaults and packs"
)
_FOREIGN = {
    b"PK\x03\x04": (
        "an Office file such as .xlsx, or a ZIP archive without the conversations.json of a chat export. "
        f"Unpack an archive, and import the folder. {_AS_CSV}"
    ),
    b"PK\x05\x06": "an empty ZIP archive. Download it again",
    b"\xd0\xcf\x11\xe0": f"an Office file such as .xls. {_AS_CSV}",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\xfd7zXZ\0": "compressed with xz. Unpack it first",
    b"SQLite format 3\0": "an SQLite database. If it is a Teamlore store, run `teamlore export` on it",
    b"%PDF-": f"a PDF. {_KNOWN}",
    b"{\\rtf": "rich text. Save it as plain text",
}


def read_file(path: Path, reading: Reading) -> Iterator[Row]:
    """Stream the rows of a file or a folder, unchecked. Refuses a broken or ambiguous file, maybe midway."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some errors)
        yield from _rows(Source(path, reading))
        return
    if path not in reading.folders:
        reading.folders[path] = folders.files_beneath(path, reading, _kind_of)
    for file in reading.folders[path]:
        yield from _rows(folders.source_in(path, file, reading))


def _rows(source: Source) -> Iterator[Row]:
    place = without_controls(str(source.path))
    try:
        if (reader := _reader_of(source)) is None:
            raise _foreign(source)
        rows = reader.read(source)
        if first := next(rows, None):
            yield first
            yield from rows
        else:
            source.warn("there are no records in it")
    except FileNotFoundError:
        raise invalid(place, "there is no such file. Check the path") from None
    except OSError as error:
        cause = f"the file cannot be read ({error.strerror}). Check the path and its permissions"
        raise invalid(place, cause) from None
    except UnicodeError:
        raise invalid(source.name, "the file changed while it was being read. Try again") from None


def _reader_of(source: Source) -> Reader | None:
    status = source.path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise invalid(
            without_controls(str(source.path)), "this is not a regular file. Name a file or a folder"
        )
    # Most of a large export is pictures, so it is measured by its conversations.
    if archive.recognises(source):
        return archive
    if status.st_size > limits.FILE_BYTES:
        raise limits.too_large(source.name, status.st_size, limits.FILE_BYTES, "bytes")
    for reader in BINARY_READERS:
        if reader.recognises(source):
            return reader
    if source.magic.startswith(tuple(_FOREIGN)) or not source.head.strip():
        return None
    return next((reader for reader in TEXT_READERS if reader.recognises(source)), None)


def _foreign(source: Source) -> TeamloreError:
    for magic, what in _FOREIGN.items():
        if source.magic.startswith(magic):
            return invalid(source.name, f"this is {what}")
    if not source.head.strip():
        return invalid(source.name, "the file is empty. Check that it was saved")
    return invalid(source.name, f"the format is unknown; it begins {quoted(source.head.strip())}. {_KNOWN}")


def _kind_of(source: Source) -> folders.Kind | None:
    """What a file in a folder holds, if it is plainly meant for importing."""
    reader = _reader_of(source)
    if reader is None or reader is keepsake:
        return None
    if reader is notes:
        is_named_so = source.path.name.lower().endswith(notes.SUFFIXES)
        return "notes" if is_named_so and not notes.is_our_export(source) else None
    # Settings and logs have a description or a message too, so only the field's own name counts.
    if reader is json_files:
        return "tables" if "text" in map(folded, first_record(source, "records")) else None
    if reader is tables:
        return "tables" if (layout := layout_of(source.head)) and layout.says_text else None
    return "memories" if reader in (mcp_memory, mem0) else "conversations"
