"""What the contract holds at one block."""

from dataclasses import dataclass, replace

from teamlore_rewards.policy import DAY


@dataclass(frozen=True)
class Root:
    """A root that stands on the contract."""

    root: bytes
    total: int
    proposed_at: int
    claimable_at: int
    inputs_hash: bytes


@dataclass(frozen=True)
class State:
    """A role that is empty is None. `root_count` includes the pending root."""

    block_number: int
    time: int
    token: str
    owner: str
    pending_owner: str | None
    publisher: str | None
    guardian: str | None
    paused: bool
    delay: int
    emission_per_day: int
    start: int
    balance: int
    total_claimed: int
    root_count: int
    pending: Root | None
    current: Root | None
    previous: Root | None

    @property
    def newest(self) -> Root | None:
        """The root that the next must follow."""
        return self.pending or self.current

    @property
    def funding(self) -> int:
        """The highest total that the funds cover."""
        return self.balance + self.total_claimed

    @property
    def emission_limit(self) -> int:
        """The highest total that the emission limit allows at `time`."""
        total, since = (self.newest.total, self.newest.proposed_at) if self.newest else (0, self.start)
        return total + self.emission_per_day * max(self.time - since, 0) // DAY

    @property
    def owed(self) -> int:
        """What the newest root, pending or not, leaves to claim.

        If claims exceed its total, a withdrawn root paid some. Until a write-off, all of it may be owed.
        """
        total = self.newest.total if self.newest else 0
        return total if self.total_claimed > total else total - self.total_claimed

    @property
    def surplus(self) -> int:
        """What the owner may take without a pause."""
        return max(self.balance - self.owed, 0)

    def at(self, time: int) -> "State":
        """The state at a later time if no transaction comes first: the pending root may have matured."""
        later = replace(self, time=max(time, self.time))
        if self.pending and self.pending.claimable_at <= later.time:
            return replace(later, pending=None, current=self.pending, previous=self.current)
        return later
