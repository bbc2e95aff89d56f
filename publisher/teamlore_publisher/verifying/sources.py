"""Where published inputs come from. No source is trusted: only bytes with the hash on chain are used."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.installation import Installation
from teamlore.public_client import PublicClient
from teamlore.settings import Settings
from teamlore.treasury import Treasury
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Distributor, distributor
from teamlore_rewards import RewardsError
from teamlore_rewards.addresses import hash_text
from teamlore_rewards.inputs import Inputs, Link, inputs_hash

_log = logging.getLogger(__name__)


class Source(Protocol):
    """`where` names it for people."""

    where: str

    def get(self, root: bytes, deadline: float) -> bytes | None:
        """None if it is certain to have no such root. It raises a TeamloreError if it cannot tell."""


class Folder:
    """A copy of an archive."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self.where = archive, str(archive.folder)

    def get(self, root: bytes, deadline: float) -> bytes | None:
        cause = "it is not there"
        try:
            if (found := self._archive.get(root)) is not None:
                return found
        except OSError as error:
            cause = error.strerror or "it cannot be read"
        # A copy lags behind, so a file that is missing says nothing about the root.
        raise TeamloreError(
            ErrorCode.NOT_FOUND, f"{hash_text(root)}.json is needed from {self.where}, but {cause}."
        )


class Server:
    """A Teamlore server's public route."""

    def __init__(self, client: PublicClient) -> None:
        self._client, self.where = client, client.where

    def get(self, root: bytes, deadline: float) -> bytes | None:
        with _none_if_never_built():
            return self._client.inputs(hash_text(root), deadline)
        return None


class Store:
    """The ledger itself."""

    def __init__(self, installation: Installation) -> None:
        self._treasury, self.where = Treasury(installation), installation.where

    def get(self, root: bytes, deadline: float) -> bytes | None:
        with _none_if_never_built():
            return self._treasury.inputs(hash_text(root))
        return None


@contextmanager
def source_of(settings: Settings, given: str | None, contract: str) -> Iterator[Source]:
    """The folder or server that was given, or else the configured server, or else the store."""
    if given and "://" not in given:
        if not (folder := Path(given).expanduser()).is_dir():
            raise TeamloreError(
                ErrorCode.NOT_FOUND, f"{given} is not a folder. Name an archive of inputs, or a server's URL."
            )
        yield Folder(Archive(folder))
    elif given or settings.api_url:
        with closing(PublicClient(settings, given)) as client:
            yield Server(client)
    else:
        with closing(Installation(settings)) as installation:
            # To another ledger, every true root would look false.
            if (Treasury(installation).status().contract or "").lower() != contract:
                raise TeamloreError(
                    ErrorCode.VALIDATION,
                    f"The ledger at {installation.where} does not pay through this contract. "
                    "Name the server that does, or a folder of its inputs, with --from.",
                )
            yield Store(installation)


class Library:
    """A source, with an archive of what has passed the check before."""

    def __init__(self, source: Source, archive: Archive) -> None:
        self.source, self._archive = source, archive

    def line(self, last: Link, after: Link | None = None, deadline: float = math.inf) -> list[bytes]:
        """The inputs that lead from `after` to `last`, in order. A RewardsError says that there are none.

        There can be several, since a root that never reached the chain stays in the ledger's line.
        """
        line: list[bytes] = []
        link: Link | None = last
        while link != after:
            if link is None:
                raise RewardsError("Its inputs do not follow from those of the root before it on chain")
            if time.monotonic() > deadline:
                raise TeamloreError(ErrorCode.UNAVAILABLE, f"{self.source.where} took too long to give them.")
            line.append(self._fetch(link, deadline))
            link = Inputs.decode(line[-1]).previous
        return line[::-1]

    def keep(self, root: bytes, inputs: bytes) -> None:
        """Archive inputs that have passed. A full disk must not keep a watcher from its work."""
        try:
            self._archive.put(root, inputs)
        except OSError as error:
            _log.warning("The inputs were not kept in %s: %s.", self._archive.folder, error.strerror)

    def _fetch(self, link: Link, deadline: float) -> bytes:
        with suppress(OSError):
            if (kept := self._archive.get(link.root)) and inputs_hash(kept) == link.inputs_hash:
                return kept
        found = self.source.get(link.root, deadline)
        if found is None:
            # The publisher stores them before it sends the root.
            raise RewardsError(f"The ledger at {self.source.where} never built {hash_text(link.root)}")
        if inputs_hash(found) == link.inputs_hash:
            return found
        named = f"The inputs of {hash_text(link.root)} at {self.source.where}"
        try:
            Inputs.decode(found)
        except RewardsError:
            # A proxy's own page, or a file that is half copied, says nothing about the root.
            raise TeamloreError(ErrorCode.UNAVAILABLE, f"{named} are damaged, or are not inputs.") from None
        raise RewardsError(f"{named} have another hash")


@contextmanager
def chain_and_inputs(settings: Settings, given: str | None) -> Iterator[tuple[Distributor, Library]]:
    """The configured contract, and the inputs where `source_of` finds them."""
    contract = distributor(settings)
    with contract.chain, source_of(settings, given, contract.address) as source:
        yield contract, Library(source, Archive.of(settings))


@contextmanager
def _none_if_never_built() -> Iterator[None]:
    try:
        yield
    except TeamloreError as error:
        if error.code != ErrorCode.NOT_FOUND or "root" not in error.details:
            raise
