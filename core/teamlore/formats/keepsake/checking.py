"""Parsing JSON that anybody may have written, and checking cells against their hashes, count and root."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from teamlore.errors import TeamloreError
from teamlore.formats.json_objects import RepeatedKeyError, without_repeats
from teamlore.formats.keepsake.cells import FORMAT, ROLES, UUID, Cell, is_timestamp, merkle_root, tidied
from teamlore.formats.keepsake.contents import Contents
from teamlore.formats.refusals import invalid, oversize, quoted

_STRINGS = ("id", "text", "source", "role", "createdAt")
_MEMBERS = frozenset({*_STRINGS, "tags", "hash"})
_BRACKETS = 4_000_000
_LOCAL_PATH = re.compile(r"/|~[/\\]|\\\\|[a-z]:[/\\]|file:", re.IGNORECASE)

_Rules = dict[str, Callable[[Cell], object]]
_FAULTS: _Rules = {
    "an id that is not a lower-case UUID": lambda cell: not UUID.fullmatch(cell.id),
    "blank text": lambda cell: not tidied(cell.text),
    "a blank source": lambda cell: not tidied(cell.source),
    "an unknown role": lambda cell: cell.role not in ROLES,
    "a time that is not YYYY-MM-DDTHH:MM:SS.sssZ": lambda cell: not is_timestamp(cell.created_at),
}
_REMARKS: _Rules = {
    "a repeated or blank tag": lambda cell: len(set(filter(str.strip, cell.tags))) < len(cell.tags),
    "a local path as the source": lambda cell: _LOCAL_PATH.match(cell.source),
}


def damaged(name: str, cause: str) -> TeamloreError:
    """A file that cannot be trusted in any part."""
    return invalid(name, f"{cause}. The file is damaged or was changed; get another copy")


def require_format(name: str, stated: object) -> None:
    """Refuse any format but the one that this release knows."""
    if stated != FORMAT:
        found = quoted(stated) if isinstance(stated, str) else "not stated"
        raise invalid(name, f"the format is {found}, and this release reads {FORMAT}")


def parsed(text: str, name: str, what: str, *, brackets: int = _BRACKETS) -> Any:
    """Brackets are counted first, because as objects they take twenty times their size."""
    if (count := text.count("[") + text.count("{")) > brackets:
        raise oversize(
            name, f"{what} has more than {brackets:,} brackets. Ask for it in smaller files", count, brackets
        )
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except RepeatedKeyError:
        raise damaged(name, f"{what} has an object that names a member twice") from None
    except RecursionError:
        raise damaged(name, f"{what} is nested too deeply") from None
    except json.JSONDecodeError as error:
        cause = f"{what} is not valid JSON at its line {error.lineno}, column {error.colno}"
        raise damaged(name, cause) from None
    except ValueError:
        raise damaged(name, f"{what} holds a number that is too long") from None


def take_cells(contents: Contents, entries: Any, count: int, root: str) -> None:
    """Put the cells in `contents`, if they are the ones that the file's header promises."""
    name = contents.name
    if not isinstance(entries, list):
        raise damaged(name, "its data is not a list of cells")
    cells = [_cell(entry, f"{name}, cell {number}") for number, entry in enumerate(entries, 1)]
    if len(cells) != count:
        raise damaged(name, f"its header counts {count:,} cells, and it holds {len(cells):,}")
    if merkle_root(cells) != root:
        raise damaged(name, "the Merkle root in its header is not that of its cells")

    by_id: dict[str, Cell] = {}
    flawed: dict[str, list[int]] = defaultdict(list)
    rules = _FAULTS | _REMARKS
    for number, (cell, entry) in enumerate(zip(cells, entries, strict=True), 1):
        first = by_id.setdefault(cell.id, cell)
        if first != cell:
            raise damaged(f"{name}, cell {number}", f"another cell has the same id, {quoted(cell.id)}")
        flaws = [flaw for flaw, applies in rules.items() if applies(cell)]
        if first is not cell:
            flaws.append("an earlier copy, and so left out")
        if entry.keys() - _MEMBERS:
            flaws.append("further members, which no hash covers and which are left out")
        for flaw in flaws:
            flawed[flaw].append(number)
    for flaw, numbers in flawed.items():
        found = contents.remarks if flaw in _REMARKS else contents.faults
        found.append(f"cells with {flaw}: {len(numbers):,}, such as cell {numbers[0]}")
    contents.cells = list(by_id.values())


def _cell(entry: Any, place: str) -> Cell:
    if not isinstance(entry, dict):
        raise damaged(place, "this is not an object")
    for member in (*_STRINGS, "hash"):
        if not isinstance(entry.get(member), str):
            raise damaged(place, f"its {member} is missing or is not a string")
    tags = entry.get("tags")
    if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
        raise damaged(place, "its tags are missing or are not a list of strings")
    cell = Cell(entry["id"], entry["text"], entry["source"], entry["role"], entry["createdAt"], tuple(tags))
    if cell.hash != entry["hash"]:
        raise damaged(place, "its hash is not that of its content")
    return cell
