"""A folder of published inputs. It is the copy that a lost or outdated database is rebuilt from."""

import secrets
from pathlib import Path

from teamlore.durable import rename_durably
from teamlore.settings import Settings
from teamlore_rewards.addresses import hash_text


class Archive:
    """A file is named for its root. Nothing in it is trusted: the hash on chain vouches for it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of(cls, settings: Settings) -> "Archive":
        """The one in the home folder."""
        return cls(settings.home / "reward-inputs")

    def get(self, root: bytes) -> bytes | None:
        """The root's inputs, if they are here."""
        try:
            return self._path(root).read_bytes()
        except FileNotFoundError:
            return None

    def has(self, root: bytes) -> bool:
        """Whether there is a file for the root, whatever it holds."""
        return self._path(root).is_file()

    def put(self, root: bytes, inputs: bytes) -> None:
        """Keep them, durably."""
        if self.get(root) == inputs:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self._path(root)
        draft = path.with_name(f".{path.name}.{secrets.token_hex(8)}.draft")
        try:
            draft.write_bytes(inputs)
            rename_durably(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, root: bytes) -> Path:
        return self.folder / f"{hash_text(root)}.json"
