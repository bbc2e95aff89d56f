"""Shards as files in `<folder>/<address>/`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from teamlore.durable import replacing
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.snapshots.backends.base import MAX_SHARD, Fate, Listed, Receipt
from teamlore.snapshots.signing import Signer

_SUFFIX = ".shard"


class Folder:
    """Several machines may share it: no two write the same name, and a file appears whole."""

    permanent = False

    def __init__(self, root: Path, address: str) -> None:
        self._root = root
        self._folder = root / address

    def prepare(self) -> None:
        with self._explained():
            self._folder.mkdir(parents=True, exist_ok=True)

    def put(self, name: str, shard: bytes, signer: Signer) -> Receipt:
        # The folder is not made again: it may be a drive that is not mounted.
        with self._explained(), replacing(self._folder / f"{name}{_SUFFIX}", private=False) as draft:
            draft.write_bytes(shard)
        return Receipt(name, len(shard), final=True)

    def listing(self) -> list[Listed]:
        with self._explained():
            if self._folder.name not in os.listdir(self._root):  # noqa: PTH208
                return []
            with os.scandir(self._folder) as found:
                files = [entry.name for entry in found if entry.name.endswith(_SUFFIX) and entry.is_file()]
        return [Listed(name := file.removesuffix(_SUFFIX), name) for file in files]

    def copies(self, listed: Listed) -> Iterator[bytes]:
        with self._explained(), (self._folder / f"{listed.ref}{_SUFFIX}").open("rb") as file:
            data = file.read(MAX_SHARD + 1)
        yield data

    def fates(self, refs: Sequence[str]) -> Mapping[str, Fate]:
        return dict.fromkeys(refs, "final")

    def allowance(self, wallet: str) -> None:
        return None

    def close(self) -> None:
        """It holds nothing open."""

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TeamloreError(
                ErrorCode.UNAVAILABLE,
                f"The snapshot folder {self._root} cannot be used: {error.strerror}. "
                "Check its path, its permissions and that its drive is mounted and has room.",
            ) from error
