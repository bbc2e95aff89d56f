"""The guardian's watch. The contract cannot see leaves, so only this stops a stolen publisher key."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from teamlore.contract.base import Result
from teamlore.errors import ErrorCode, TeamloreError
from teamlore_publisher.chain import (
    Call,
    Distributor,
    Fees,
    RejectedError,
    Rejection,
    RevertError,
    Root,
    Signer,
    State,
)
from teamlore_publisher.verifying.verifier import Verdict, Verifier
from teamlore_rewards.addresses import checksummed, hash_text

# Not estimated: that fails while an earlier attempt waits to be mined.
_GAS = 250_000
_SHORTEST_CHECK = 5.0
_RAISES = 20
_LOOKS_IN_A_DELAY, _QUICKEST, _SLOWEST = 20, 0.5, 15.0

_log = logging.getLogger(__name__)


class Watch(Result):
    """What a watcher did: the roots that it passed, sent a veto for, or paused the contract for."""

    passed: list[str]
    vetoed: list[str]
    paused_for: list[str]


class Watcher:
    """`run` is `begin` once, then `look` for as long as it should watch."""

    def __init__(self, contract: Distributor, verifier: Verifier, guardian: Signer) -> None:
        self._contract, self._verifier, self._guardian = contract, verifier, guardian
        self._chain = contract.chain
        self._passed: set[Root] = set()
        self._stopped_for: set[Root] = set()
        self._sent: tuple[int, Fees, int] | None = None
        self._said = ""
        self.watch = Watch(passed=[], vetoed=[], paused_for=[])

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set. A failure is logged once, however many looks it lasts."""
        state, trouble = self.begin(), ""
        _log.info("Watching %s.", checksummed(self._contract.address))
        while not stop.is_set():
            try:
                state, trouble = self.look(), ""
            except TeamloreError as error:
                if error.message != trouble:
                    _log.error("%s", trouble := error.message)
            stop.wait(min(max(state.delay / _LOOKS_IN_A_DELAY, _QUICKEST), _SLOWEST))

    def begin(self) -> State:
        """Refuse a key that cannot veto, and a source that would make true roots look false."""
        state, address = self._contract.state_now(), self._guardian.address
        if address not in (state.guardian, state.owner):
            raise TeamloreError(
                ErrorCode.ACCESS_DENIED,
                f"{checksummed(address)} is neither the guardian nor the owner, so it could not veto. "
                "Use the guardian's key, or leave out --watch.",
            )
        if self._chain.gas_money(address) < _GAS * self._urgent_fees().max_fee:
            _log.warning("%s has too little gas money for a veto. Send it some.", checksummed(address))
        if not state.delay:
            _log.warning("The contract has no delay, so a false root can pay before it is seen.")
        for verdict in self._verifier.check_to_first_doubt(state, self._deadline(state)):
            if verdict.finding == "false" and verdict.root != state.pending:
                raise TeamloreError(
                    ErrorCode.VALIDATION,
                    f"The root {hash_text(verdict.root.root)} has matured, and is false by this source: "
                    f"{verdict.reason} If the source is the right one, run: teamlore rewards contract pause",
                )
        return state

    def look(self) -> State:
        """Check the chain once, and act. It does not wait for a transaction: the next look sees to that."""
        state = self._contract.state_now()
        verdicts = self._verifier.check_to_first_doubt(state, self._deadline(state))
        for verdict in verdicts:
            if verdict.finding == "true" and verdict.root not in self._passed:
                self._passed.add(verdict.root)
                self.watch.passed.append(hash_text(verdict.root.root))
                _log.info("The root %s is true.", hash_text(verdict.root.root))
        # A check can take a while, and time decides what can still be done.
        state = state.at(self._chain.now())
        if verdicts and (doubt := verdicts[-1]).finding != "true":
            if state.paused and doubt.root != state.pending:
                # So that the owner can overrule the watcher by lifting the pause.
                self._stopped_for.add(doubt.root)
            with _unless_overtaken():
                self._act(state, doubt)
        return state

    def _act(self, state: State, doubt: Verdict) -> None:
        """`doubt` is the lowest root that did not pass. None above it can."""
        root, pending = doubt.root, state.pending
        self._say(f"The root {hash_text(root.root)} is {doubt.finding}. {doubt.reason}")
        if doubt.finding == "false" and root != pending and root not in self._stopped_for:
            self._send(self._contract.pause(), "pause", root, self.watch.paused_for)
        # A veto only delays honest pay. So a root that cannot be checked gets one too, while there is time.
        elif pending and (doubt.finding == "false" or state.time >= _halfway(pending)):
            self._send(self._contract.veto(pending.root), "veto", pending, self.watch.vetoed)

    def _send(self, call: Call, what: str, root: Root, done: list[str]) -> None:
        """An attempt that is still waiting is replaced by a dearer one."""
        nonce, fees, raises = self._chain.nonce(self._guardian.address), self._urgent_fees(), 0
        if self._sent and self._sent[0] == nonce:
            _, stuck, raises = self._sent
            fees, raises = (fees.replacing(stuck), raises + 1) if raises < _RAISES else (stuck, raises)
        else:
            self._chain.simulate(call, self._guardian.address, "latest")
        signed = self._chain.sign(call, self._guardian, nonce=nonce, gas=_GAS, fees=fees)
        self._sent = (nonce, fees, raises)
        self._chain.broadcast(signed.raw)
        if (name := hash_text(root.root)) not in done:
            done.append(name)
        _log.warning("Sent a %s for the root %s, in transaction %s.", what, name, hash_text(signed.hash))

    def _urgent_fees(self) -> Fees:
        usual = self._chain.fees()
        return Fees(2 * usual.max_fee, usual.tip and 2 * usual.tip)

    def _deadline(self, state: State) -> float:
        """A check gets half the time that is left for a veto, of this root or of one that comes meanwhile."""
        left = state.pending.claimable_at - state.time if state.pending else state.delay
        return time.monotonic() + max(left / 2, _SHORTEST_CHECK)

    def _say(self, message: str) -> None:
        if message != self._said:
            _log.warning("%s", message)
        self._said = message


@contextmanager
def _unless_overtaken() -> Iterator[None]:
    """An earlier attempt, or another watcher's, may be mined during a look. The next sees what is left."""
    try:
        yield
    except RevertError as error:
        if error.name not in ("EnforcedPause", "RootNotPending"):
            raise
    except RejectedError as error:
        if error.reason is not Rejection.NONCE_USED:
            raise


def _halfway(pending: Root) -> int:
    return (pending.proposed_at + pending.claimable_at) // 2
