"""A folder of published inputs. It is the copy that a lost or outdated database is rebuilt from."""

from pathlib import Path

from teamlore.durable import replacing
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
        with replacing(self._path(root), private=False) as draft:
            draft.write_bytes(inputs)

    def _path(self, root: bytes) -> Path:
        return self.folder / f"{hash_text(root)}.json"
