"""The ledger's state, and how a period moves it. The store and every verifier run this same code."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from teamlore_rewards.errors import RewardsError
from teamlore_rewards.policy import LAYERS, Policy
from teamlore_rewards.split import split


class Lot(NamedTuple):
    """What a period's units are still worth, in base units, at that period's rate."""

    period: int
    worth: int


class Accrual(NamedTuple):
    """What a workspace got from a layer in a period. With no address it is held for the workspace."""

    workspace: str
    layer: str
    address: str | None
    units: int
    paid: int


@dataclass(slots=True)
class Standing:
    """A workspace's place in the ledger.

    Lots stay with the workspace, not with its address. Or it could leave a pile behind at each of many
    addresses, and draw a cap for each.
    """

    address: str | None = None
    held: int = 0
    carried: dict[str, list[Lot]] = field(default_factory=dict)


@dataclass(frozen=True)
class Period:
    """All that decides one period. `start` is in seconds since the epoch.

    `earnings` has units by layer, workspace and ticket. A ticket stands for one credit or one generation.
    `addresses` has the workspaces whose payout address changes as the period begins.
    """

    start: int
    policy: Policy
    earnings: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.start + self.policy.period_seconds

    def tickets(self) -> Iterator[tuple[str, str, str, int]]:
        """Each as its layer, its workspace, itself and its units."""
        for layer, workspaces in self.earnings.items():
            for workspace, tickets in workspaces.items():
                for ticket, units in tickets.items():
                    yield layer, workspace, ticket, units


class Book:
    """`until` is the end of the last settled period. `totals` are cumulative, by address."""

    def __init__(
        self,
        until: int = 0,
        standings: dict[str, Standing] | None = None,
        totals: dict[str, int] | None = None,
    ) -> None:
        self.until = until
        self.standings = standings or {}
        self.totals = totals or {}
        self._carrying = {
            layer: {workspace for workspace, standing in self.standings.items() if layer in standing.carried}
            for layer in LAYERS
        }

    @property
    def is_carrying(self) -> bool:
        """Whether the next period has something to pay even if nobody earns in it."""
        return any(self._carrying.values())

    def settle(self, period: Period) -> list[Accrual]:
        """Pay a period. Only periods that would do nothing may be left out."""
        next_start = period.policy.period_from(self.until)
        if period.start % period.policy.period_seconds:
            raise RewardsError(f"The period at {period.start} is not aligned to the epoch")
        if period.start < next_start:
            raise RewardsError(f"The period at {period.start} is settled already")
        if period.start > next_start and self.is_carrying:
            raise RewardsError(f"The period at {next_start} is left out, though units were carried into it")
        for workspace, address in period.addresses.items():
            standing = self._standing(workspace)
            held, standing.address, standing.held = standing.held, address, 0
            self._pay(standing, held)
        self.until = period.end
        return [accrual for layer in LAYERS for accrual in self._settle_layer(period, layer)]

    def _settle_layer(self, period: Period, layer: str) -> Iterator[Accrual]:
        policy, standings = period.policy, self.standings
        units = {name: sum(tickets.values()) for name, tickets in period.earnings.get(layer, {}).items()}
        rate, cap, oldest = policy.rate(layer), policy.cap(layer), period.start - policy.carry_seconds

        # 1. Gather each earner's lots. Workspaces that share an address are one earner.
        queues: dict[str, list[tuple[int, str, int]]] = defaultdict(list)
        for workspace in sorted(self._carrying[layer].union(units)):
            standing = self._standing(workspace)
            queue = queues[standing.address or workspace]
            for lot in standing.carried.pop(layer, ()):
                if lot.period >= oldest:
                    queue.append((lot.period, workspace, lot.worth))
            if workspace in units:
                queue.append((period.start, workspace, units[workspace] * rate))

        # 2. Split the ceiling.
        worth = {earner: sum([lot[2] for lot in queue]) for earner, queue in queues.items()}
        paid = split(worth, policy.ceiling(layer), cap)

        # 3. Use up each claim from the oldest lots, and carry the rest. What dilution took is not carried.
        carrying = self._carrying[layer] = set()
        for earner, queue in queues.items():
            room = cap
            used: dict[str, int] = {}
            for start, workspace, amount in sorted(queue):
                taken = min(amount, room)
                room -= taken
                used[workspace] = used.get(workspace, 0) + taken
                if amount > taken and start >= oldest + policy.period_seconds:
                    standings[workspace].carried.setdefault(layer, []).append(Lot(start, amount - taken))
                    carrying.add(workspace)

            # 4. Share the earner's pay between its workspaces, to the last base unit.
            left, claim = paid[earner], cap - room
            for workspace, taken in used.items():
                share = left * taken // claim if taken else 0
                left, claim = left - share, claim - taken
                if share or workspace in units:
                    standing = standings[workspace]
                    self._pay(standing, share)
                    yield Accrual(workspace, layer, standing.address, units.get(workspace, 0), share)

    def _standing(self, workspace: str) -> Standing:
        if workspace not in self.standings:
            self.standings[workspace] = Standing()
        return self.standings[workspace]

    def _pay(self, standing: Standing, amount: int) -> None:
        if standing.address is None:
            standing.held += amount
        elif amount:
            self.totals[standing.address] = self.totals.get(standing.address, 0) + amount
