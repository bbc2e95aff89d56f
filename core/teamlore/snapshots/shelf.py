"""A backend's listing, and the shards in it that prove to be the address's own."""

from collections import defaultdict
from collections.abc import Iterable

from teamlore.errors import TeamloreError
from teamlore.snapshots.backends.base import Backend, Listed
from teamlore.snapshots.refusals import damaged
from teamlore.snapshots.shards import BadShardError, Place, Shard, claimed_by, verified
from teamlore.threads import mapped

_DOWNLOADS = 8


class Shelf:
    """Names only say where to look. A shard counts once its signature holds and its name is its own."""

    def __init__(self, backend: Backend, address: str) -> None:
        self._backend = backend
        self.address = address
        self.lags = backend.permanent
        self._claims: dict[Place, list[tuple[str, Listed]]] = defaultdict(list)
        for listed in sorted(backend.listing(), key=lambda listed: (not listed.vouched, listed.name)):
            if claim := claimed_by(listed.name):
                self._claims[claim[0]].append((claim[1], listed))
        self._tried: set[Listed] = set()
        self.shards: dict[Place, Shard] = {}
        self.faults: dict[Place, tuple[str, str]] = {}
        """A name and its fault, where every source lists something that nobody signed."""
        self.forks: set[Place] = set()
        self.unfetched: set[Place] = set()
        self.ignored = 0

    def __contains__(self, place: object) -> bool:
        return place in self._claims

    def places(self, *kinds: str) -> list[Place]:
        """In order: all that are claimed, or those claimed to be of these kinds."""
        claims = self._claims.items()
        return sorted(place for place, made in claims if not kinds or any(kind in kinds for kind, _ in made))

    def fetch(self, places: Iterable[Place]) -> list[Shard]:
        """Download what is claimed for these places. Returns the shards that they really have."""
        places = list(places)
        wanted = [(place, listed) for place in places for _, listed in self._claims.get(place, ())]
        wanted = [pair for pair in wanted if pair[1] not in self._tried]
        outcomes = mapped(self._download, (listed for _, listed in wanted), _DOWNLOADS)
        for (place, listed), outcome in zip(wanted, outcomes, strict=True):
            self._tried.add(listed)
            self._sort(place, listed, outcome)
        return [self.shards[place] for place in places if place in self.shards]

    def add(self, shard: Shard) -> None:
        """Take a shard that the store kept, so that it is not downloaded again."""
        self.shards[shard.place] = shard
        self._tried.update(item for _, item in self._claims.get(shard.place, ()) if item.name == shard.name)

    def named_by(self, hash: str) -> list[Shard]:
        """The shards whose hash begins with these digits, of which there are at least 16."""
        claims = self._claims.items()
        places = (place for place, made in claims if any(item.name.endswith(hash[:16]) for _, item in made))
        return [shard for shard in self.fetch(places) if shard.hash.startswith(hash)]

    def require_no_fault(self, *kinds: str) -> None:
        """Name a damaged shard of these kinds, where its damage explains why something is not found."""
        for place in self.places(*kinds):
            if place in self.faults and place not in self.shards:
                raise damaged(*self.faults[place])

    def _download(self, listed: Listed) -> Shard | BadShardError | None:
        """None if no source gives anything for it."""
        fault = None
        try:
            for data in self._backend.copies(listed):
                try:
                    shard = verified(data, self.address)
                except BadShardError as error:
                    fault = error
                    continue
                if shard.name == listed.name:
                    return shard
                fault = BadShardError(f"is out of order: it is really {shard.name}")
        except TeamloreError:
            # One gateway must not stop a restore by listing what nobody has.
            if listed.vouched:
                raise
        return fault

    def _sort(self, place: Place, listed: Listed, outcome: Shard | BadShardError | None) -> None:
        if isinstance(outcome, Shard):
            if self.shards.setdefault(place, outcome).hash != outcome.hash:
                self.forks.add(place)
            return
        if outcome is None:
            self.unfetched.add(place)
        else:
            self.ignored += 1
        if listed.vouched and not (outcome and outcome.foreign):
            self.faults.setdefault(
                place, (listed.name, str(outcome or "is listed, but cannot be downloaded"))
            )
