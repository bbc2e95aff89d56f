"""Recognising, reading and writing the files of both kinds."""

import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path

from teamlore.contract import limits
from teamlore.durable import replacing
from teamlore.formats.controls import without_controls
from teamlore.formats.keepsake.cells import Cell
from teamlore.formats.keepsake.contents import Contents, Kind
from teamlore.formats.keepsake.packs import unpacked
from teamlore.formats.keepsake.vaults import Container, container_of
from teamlore.formats.refusals import invalid
from teamlore.formats.rows import Reading
from teamlore.formats.source import Source

FILE_BYTES = 128 * 2**20
"""Neither kind can be checked in parts, so the whole is held in memory."""

_HEAD = 2**16
_BEFORE_TEXT = b"\xef\xbb\xbf\xfe\xff \t\r\n"
# As a chat or a ticket wraps what is pasted into it.
_FENCE = r"\A\s*+```+[a-z]*[ \t]*[\r\n]\s*"
_PACK = re.compile(rb"---[ \t]*[\r\n](?:.{0,4096}?[\r\n])?keepsake: *[\"']?keepsake/", re.DOTALL)
_NAMES_THE_FORMAT = re.compile(rb'"format"\s*:\s*"keepsake\\?/')
# With sorted keys, the format comes after a ciphertext of any length.
_HEADER_THEN_CIPHERTEXT = re.compile(
    rb'\{\s*"(?=cells"|cipher"|ciphertext"|createdAt"|kdf"|merkle")(.*")?ciphertext"\s*:', re.DOTALL
)
_HAS_RECORDS = re.compile(rb'"(text|records)"\s*:')


def kind_of(path: Path) -> Kind | None:
    """What the file's start says that it is, without decoding a file that may be huge."""
    with path.open("rb") as file:
        # What is looked for is ASCII, which UTF-16 and UTF-32 only pad with zeros.
        head = file.read(_HEAD).replace(b"\0", b"").lstrip(_BEFORE_TEXT)
    head = re.sub(_FENCE.encode(), b"", head)
    if _PACK.match(head):
        return "pack"
    if not head.startswith(b"{") or _HAS_RECORDS.search(head):
        return None
    return "vault" if _NAMES_THE_FORMAT.search(head) or _HEADER_THEN_CIPHERTEXT.match(head) else None


def load(path: Path, reading: Reading | None = None) -> Container | Contents:
    """A vault that is still closed, or a pack's contents."""
    source, place = Source(path, reading or Reading()), without_controls(str(path))
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise invalid(place, "this is not a regular file. Name a vault or a pack")
        if status.st_size > FILE_BYTES:
            raise limits.too_large(source.name, status.st_size, FILE_BYTES, "bytes")
        kind = kind_of(path)
        if kind is None:
            raise invalid(
                source.name,
                "this is not a keepsake vault, which is one JSON object, or a pack, which begins with "
                "its front matter. Check the path, and that nothing was put in front",
            )
        with source.open() as file:
            text = file.read().lstrip("\ufeff")
    except FileNotFoundError:
        raise invalid(place, "there is no such file. Check the path") from None
    except OSError as error:
        raise invalid(place, f"the file cannot be read ({error.strerror}). Check its permissions") from None
    except UnicodeError:
        raise invalid(source.name, "the file changed while it was being read. Try again") from None
    if fence := re.match(_FENCE, text):
        text = text[fence.end() :].rstrip().rstrip("`") + "\n"
    return container_of(text, source.name) if kind == "vault" else unpacked(text, source.name)


def check_target(path: Path, kind: Kind, *, replace: bool) -> None:
    """Refuse a place where writing would destroy something. Even `replace` spares a file of another kind."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on some errors)
        return
    place = without_controls(str(path))
    if not path.is_file() or (path.stat().st_size and kind_of(path) != kind):
        raise invalid(place, f"this exists and is not a {kind}, so it is never replaced. Choose another name")
    if not replace:
        raise invalid(place, "this file exists. Choose another name, or add --force to replace it")


def check_not_emptied(path: Path, cells: Sequence[Cell]) -> None:
    """A job with a wrong home or topic, or one whose store was lost, must not put nothing over a file."""
    if not cells and os.path.exists(path) and path.stat().st_size:  # noqa: PTH110 (as above)
        raise invalid(
            without_controls(str(path)),
            "there are no records to write, so this file was left untouched. Check the home, the workspace "
            "and the filters, or delete the file first",
        )


def save(path: Path, text: str, kind: Kind, *, replace: bool) -> None:
    """Afterwards the file is whole and its owner's alone, or it is as it was."""
    data = text.encode()
    if len(data) > FILE_BYTES:
        raise limits.too_large(f"The {kind}", len(data), FILE_BYTES, "bytes")
    target = Path(os.path.realpath(path))
    try:
        with replacing(target, private=True) as draft:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                # Before the link, which already gives it the name.
                os.fsync(file.fileno())
            if replace or not _link(draft, target):
                check_target(path, kind, replace=replace)
    except OSError as error:
        cause = f"it cannot be written ({error.strerror}). Check the folder and the disk"
        raise invalid(without_controls(str(path)), cause) from None


def _link(draft: Path, target: Path) -> bool:
    """Takes the name only if it is free, which a rename cannot. Some file systems have no links."""
    try:
        os.link(draft, target)
    except OSError:
        return False
    return True
