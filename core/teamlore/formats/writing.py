"""Writes an export to a file or a terminal."""

import json
from pathlib import Path
from typing import Literal, TextIO

from teamlore.contract.results import ExportResult
from teamlore.durable import replacing
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.formats import markdown, our_csv
from teamlore.formats.controls import without_controls

Format = Literal["json", "markdown", "csv"]
_FORMATS: dict[str, Format] = {".md": "markdown", ".markdown": "markdown", ".csv": "csv"}


def format_of(path: Path) -> Format:
    """What the file's ending asks for."""
    return _FORMATS.get(path.suffix.lower(), "json")


def save_export(export: ExportResult, format: Format, path: Path) -> None:
    """A failure leaves an earlier export whole."""
    try:
        if path.exists() and not path.is_file():
            with path.open("w", encoding="utf-8", newline="") as device:
                write_export(export, format, device)
            return
        target = path.resolve()
        if target.exists() and target.stat().st_size and target.name.endswith((".db", ".db-wal", ".db-shm")):
            raise TeamloreError(
                ErrorCode.VALIDATION, f"{path} looks like a database. Export to another file."
            )
        # Without the mark, Excel reads a CSV file in the local code page.
        encoding = "utf-8-sig" if format == "csv" else "utf-8"
        with replacing(target, private=True) as draft, draft.open("w", encoding=encoding, newline="") as file:
            write_export(export, format, file)
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. Check the folder and the disk."
        raise TeamloreError(ErrorCode.VALIDATION, message) from error


def write_export(export: ExportResult, format: Format, out: TextIO) -> None:
    """JSON is lossless. Markdown and CSV hold the current records, for people."""
    {"json": _write_json, "markdown": markdown.write, "csv": our_csv.write}[format](export, out)


def _write_json(export: ExportResult, out: TextIO) -> None:
    # The encoder leaves some controls raw. They occur only in strings, where spelling them out is valid.
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(export.to_dict()):
        out.write(without_controls(piece))
    out.write("\n")
