"""Reading and replacing a file that belongs to another program."""

import codecs
import contextlib
import itertools
import os
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from teamlore.durable import draft_beside
from teamlore.errors import ErrorCode, TeamloreError

Status = Literal["created", "updated", "unchanged"]


def refusal(path: Path, cause: str, line: int | None = None) -> TeamloreError:
    """The error for a file that cannot be edited. `cause` must not quote it: configs hold secrets."""
    place = f"{path}, line {line}" if line else str(path)
    return TeamloreError(
        ErrorCode.VALIDATION,
        f"{place}: {cause}. Nothing was changed. Fix the file, then connect again.",
        {"file": str(path), "line": line},
    )


def paragraph_after(text: str, paragraph: str) -> str:
    """`text` with `paragraph` added after a blank line."""
    gap = "" if not text or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + paragraph


@dataclass(frozen=True)
class TextFile:
    """A file as it was read. `text` has no byte order mark, and no CRLF unless endings are mixed."""

    path: Path
    raw: bytes | None
    text: str
    crlf: bool = False

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        """Read `path`; a missing file is an empty one."""
        try:
            raw = path.read_bytes()
        except FileNotFoundError:
            return cls(path, None, "")
        except OSError as error:
            raise refusal(path, f"cannot be read ({error.strerror})") from error
        try:
            text = raw.decode().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise refusal(path, "is not saved as UTF-8", raw.count(b"\n", 0, error.start) + 1) from error
        crlf = 0 < text.count("\r\n") == text.count("\n")
        return cls(path, raw, text.replace("\r\n", "\n") if crlf else text, crlf)

    def encode(self, text: str) -> bytes:
        """`text` with this file's byte order mark and line endings."""
        mark = codecs.BOM_UTF8 if (self.raw or b"").startswith(codecs.BOM_UTF8) else b""
        return mark + (text.replace("\n", "\r\n") if self.crlf else text).encode()


@dataclass(frozen=True)
class Change:
    """A file's next text. `shown` is our part of it, safe to print; `private` hides it from other users."""

    file: TextFile
    text: str
    shown: str
    private: bool = False

    @property
    def status(self) -> Status:
        if self.file.raw is None:
            return "created"
        return "unchanged" if self.text == self.file.text else "updated"

    def check_writable(self) -> None:
        """Refuse a read-only file, which a rename would replace regardless."""
        if self.status == "unchanged":
            return
        target = self.file.path.resolve()
        if self.status == "updated" and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise refusal(self.file.path, "is read-only")
        folder = next(parent for parent in target.parents if parent.exists())
        if not os.access(folder, os.W_OK):
            raise refusal(self.file.path, f"cannot be written, because {folder} is read-only")

    def backup_path(self) -> Path | None:
        """The backup that already holds the old bytes, or else the first free name."""
        if self.status != "updated":
            return None
        path = self.file.path
        names = (f"{path.name}.teamlore-{number}.bak" for number in itertools.count(1))
        return next(
            backup
            for backup in map(path.with_name, names)
            if not os.path.lexists(backup) or (backup.is_file() and backup.read_bytes() == self.file.raw)
        )

    def apply(self) -> Path | None:
        """Back the file up and replace it in one step. Returns the backup."""
        if self.status == "unchanged":
            return None
        # Writing to a link's target keeps the link, which dotfile managers rely on.
        target = self.file.path.resolve()
        try:
            self._check_not_rewritten()
            target.parent.mkdir(parents=True, exist_ok=True)
            old = None if self.file.raw is None else target.stat()
            backup = self.backup_path()
            if backup and not backup.exists():
                _replace(backup, self.file.raw or b"", old, self.private)
            _replace(target, self.file.encode(self.text), old, self.private)
        except OSError as error:
            raise TeamloreError(
                ErrorCode.UNAVAILABLE,
                f"{self.file.path} could not be written ({error.strerror}) and is as it was. "
                "Remove the cause, then connect again.",
                {"file": str(self.file.path)},
            ) from error
        return backup

    def _check_not_rewritten(self) -> None:
        # A running client rewrites its own config, and our copy would undo that.
        if TextFile.read(self.file.path).raw != self.file.raw:
            raise TeamloreError(
                ErrorCode.STALE,
                f"Another program has just changed {self.file.path}. Close the client, then connect again.",
                {"file": str(self.file.path)},
            )


def _replace(path: Path, content: bytes, like: os.stat_result | None, private: bool) -> None:
    """Write atomically, with the mode and owner of `like`. Without it only the owner may read."""
    with draft_beside(path, private=True) as draft:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            # Now, since the mode may not let it be opened again.
            os.fsync(stream.fileno())
        if like:
            if sys.platform != "win32":
                # Only root may give a file away, and only under root would it change hands.
                with contextlib.suppress(PermissionError):
                    os.chown(draft, like.st_uid, like.st_gid)
            draft.chmod(stat.S_IMODE(like.st_mode) & (0o700 if private else 0o7777))
        draft.replace(path)


def could_be_committed(path: Path) -> bool:
    """Whether `path` really lies in a git work tree that does not ignore it."""
    target = path.resolve()
    root = next((parent for parent in target.parents if (parent / ".git").exists()), None)
    if root is None:
        return False
    try:
        answer = subprocess.run(
            ["git", "-C", str(root), "check-ignore", "--quiet", "--", str(target)],
            capture_output=True,
            check=False,
        )
    except OSError:
        return True
    return answer.returncode != 0
