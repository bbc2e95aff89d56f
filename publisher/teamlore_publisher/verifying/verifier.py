"""Recomputing each root that stands on the contract."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from teamlore.errors import TeamloreError
from teamlore_publisher.chain import Distributor, Root, State
from teamlore_publisher.verifying.sources import Library
from teamlore_rewards import Policy, RewardsError
from teamlore_rewards.inputs import Link
from teamlore_rewards.replay import Replay


@dataclass(frozen=True)
class Verdict:
    """A root is `unknown` when its inputs cannot be had, or when a root below it did not pass."""

    root: Root
    finding: Literal["true", "false", "unknown"]
    reason: str | None = None


class Verifier:
    """It remembers the roots that have passed, so a later check takes only the new ones."""

    policy: Policy | None
    """That of the last period under a true root."""

    def __init__(self, contract: Distributor, library: Library) -> None:
        self._contract, self._library = contract, library
        self._refuted: dict[Root, Verdict] = {}
        self._start_over()

    @property
    def totals(self) -> Mapping[str, int]:
        """Each account's, under the last true root."""
        return self._replay.book.totals

    def check(self, state: State, deadline: float = math.inf) -> list[Verdict]:
        """A verdict for each root at the state's block, oldest first. `deadline` is monotonic time."""
        verdicts = self.check_to_first_doubt(state, deadline)
        above = self._contract.roots(state.block_number, first=len(verdicts))
        return verdicts + [Verdict(root, "unknown", "A root before it did not pass.") for root in above]

    def check_to_first_doubt(self, state: State, deadline: float) -> list[Verdict]:
        """As `check`, without the roots above one that did not pass: reading each takes a request."""
        count, block = len(self._passed), state.block_number
        if count and (
            count > state.root_count or self._contract.root_at(count - 1, block) != self._passed[-1]
        ):
            # A veto, a withdrawal or a reorg took a root that had passed.
            self._start_over()
        verdicts = [Verdict(root, "true") for root in self._passed]
        for index in range(len(verdicts), state.root_count):
            root = self._contract.root_at(index, block)
            verdicts.append(self._refuted.get(root) or self._judge(root, deadline))
            if verdicts[-1].finding != "true":
                break
        return verdicts

    def _judge(self, root: Root, deadline: float) -> Verdict:
        link = Link(root.root, root.inputs_hash)
        try:
            # 1. The inputs have the hash on chain, and lead back to the root below this one.
            line = self._library.line(link, self._replay.last, deadline)
        except RewardsError as error:
            return Verdict(root, "false", f"{error}.")
        except TeamloreError as error:
            return Verdict(root, "unknown", error.message)
        try:
            # 2. They keep the ledger's rules, by which no account's total can fall.
            steps = [(self._replay.apply(inputs).inputs, inputs) for inputs in line]
            # 3. They give what the contract was told.
            if not steps or self._replay.last != link:
                raise RewardsError("Its inputs are those of another root")
            if (total := steps[-1][0].total) != root.total:
                raise RewardsError(f"Its leaves add up to {total}, but the contract was told {root.total}")
        except RewardsError as error:
            # The replay is half done now. The verdict is kept, so that this root cannot spoil the next one.
            self._start_over()
            return self._refuted.setdefault(root, Verdict(root, "false", f"{error}."))
        for decoded, inputs in steps:
            self._library.keep(decoded.root, inputs)
            self.policy = decoded.periods[-1].policy if decoded.periods else self.policy
        self._passed.append(root)
        return Verdict(root, "true")

    def _start_over(self) -> None:
        self._replay = Replay()
        self._passed: list[Root] = []
        self.policy = None
