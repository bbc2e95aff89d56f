"""Reads Markdown notes, such as CLAUDE.md: a record for each section, or several for a long one."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from teamlore.contract import limits
from teamlore.contract.fields import CLIENT_TAG
from teamlore.formats import audience, json_files, tables
from teamlore.formats.columns import field_of
from teamlore.formats.peeking import first_record
from teamlore.formats.pieces import label, storable
from teamlore.formats.refusals import invalid
from teamlore.formats.rows import Row
from teamlore.formats.source import Source
from teamlore.formats.table_layout import layout_of

SUFFIXES = (".md", ".markdown", ".mdc", ".cursorrules", ".windsurfrules", ".clinerules")
CLIENT = "notes"
FILE_BYTES = 8 * 2**20
"""The parser needs the whole file to tell a heading from a line of code."""

_HEADING = re.compile(r"\s*#{1,6} +\S")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w#\"'-].*:)((?:.*\n){1,200}?)(?:---|\.\.\.)[ \t]*(?:\n|$)")
_SETTING = re.compile(r"^[ \t]*([\w -]+):[ \t]*[\"']?(.*?)[\"']?[ \t]*$", re.MULTILINE)
_OUR_EXPORT = re.compile(r"\s*# Teamlore memory\s*\n(\s*Records: |\s*$)")
_ID = re.compile(rf"({CLIENT}:[0-9a-f]{{16}}:)[0-9a-f]{{16}}(#\d+)?")


def recognises(source: Source) -> bool:
    """Named as Markdown, unless it is records pasted from a chat; or any other text under a heading."""
    if source.path.name.lower().endswith(SUFFIXES):
        layout = layout_of(source.head)
        is_table = (
            layout and layout.says_text and all(cell.startswith("`") for r in layout.above for cell in r)
        )
        is_json = any(key in ("format", "records") or field_of(key) == "text" for key in first_record(source))
        return not (is_table or is_json)
    return bool(_HEADING.match(source.head)) and not (
        json_files.recognises(source) or tables.recognises(source)
    )


def is_our_export(source: Source) -> bool:
    """Whether it is what `teamlore export` writes for people to read."""
    return bool(_OUR_EXPORT.match(source.head))


def file_of(external_id: str | None) -> str | None:
    """What the ids of one file's sections begin with, if this is such an id."""
    found = _ID.fullmatch(external_id or "")
    return found[1] if found else None


def read(source: Source) -> Iterator[Row]:
    """A section is known by the file's path and the headings above it, so an edit becomes a new version."""
    from teamlore.formats.note_sections import sections

    if (size := source.path.stat().st_size) > FILE_BYTES:
        raise limits.too_large(source.name, size, FILE_BYTES, "bytes")
    if is_our_export(source):
        raise invalid(
            source.name,
            "this is a Markdown export, which is only for reading. Export as JSON, and import that",
        )
    with source.open() as file:
        text = storable(file.read().replace("\ufeff", "").rstrip("\x1a"))
    path = source.path.resolve()
    shared: dict[str, Any] = {
        "tags": [CLIENT_TAG + CLIENT],
        "source": label(f"{path.parent.name}/{path.name}", limits.SOURCE),
    }
    if front := _FRONT_MATTER.match(text):
        shared |= _audience(dict(_SETTING.findall(front[1])), source)
        text = "\n" * front[0].count("\n") + text[front.end() :]
    seen: Counter[str] = Counter()
    for section in sections(text, source.name):
        trail = " > ".join(filter(None, (label(heading, limits.SOURCE) for heading in section.headings)))
        seen[trail] += 1
        id = f"{CLIENT}:{_digest(os.fsencode(path))}:{_digest(trail.encode())}"
        data = {
            "text": f"{trail}\n\n{section.text}".strip("\n") if section.text else trail,
            "topic": label(section.headings[-1] if section.headings else path.stem, limits.NAME),
            "externalId": id + f"#{seen[trail]}" * (seen[trail] > 1),
        }
        yield Row(f"{source.name}, line {section.line}", shared | data)


def _audience(settings: dict[str, str], source: Source) -> dict[str, Any]:
    """Of front matter, only what it says about readers counts."""
    visibility = [value for key, value in settings.items() if field_of(key) == "visibility" and value]
    if audience.restricts("", settings) or not all(map(audience.is_scope, visibility)):
        source.warn("its front matter seems to restrict its readers, so its records were made private")
        return {"scope": "private"}
    source.warn("its front matter was left out")
    return {}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
