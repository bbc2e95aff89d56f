"""The published inputs of a root. Their bytes are hashed on chain, so this format never changes."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from teamlore_rewards.addresses import hash_text, parse_address, parse_hash
from teamlore_rewards.book import Period
from teamlore_rewards.errors import RewardsError
from teamlore_rewards.keccak import keccak256
from teamlore_rewards.policy import LAYERS, MEMORY, Policy, check_whole
from teamlore_rewards.split import MOST_UNITS

FORMAT = "teamlore.rewards.v1"
_WORKSPACE = re.compile(r"wsp_[a-z0-9]{1,60}")
_TICKET = re.compile(r"[0-9a-f]{32}")
_LAST_START = 2**37


class Link(NamedTuple):
    """A root, and the hash of its inputs."""

    root: bytes
    inputs_hash: bytes


@dataclass(frozen=True)
class Inputs:
    """The periods since the root before, and what they lead to. Each names the one before by its hash."""

    previous: Link | None
    periods: list[Period]
    root: bytes
    total: int

    def encode(self) -> bytes:
        """The bytes that are published."""
        policies = [None, *(period.policy for period in self.periods)]
        previous = self.previous
        return _canonical(
            {
                "format": FORMAT,
                "previous": previous
                and {"root": hash_text(previous.root), "inputsHash": hash_text(previous.inputs_hash)},
                "periods": list(map(_period_form, self.periods, policies)),
                "root": hash_text(self.root),
                "total": str(self.total),
            }
        )

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Only what `encode` could have written is read, so that no two readers can differ on it."""
        try:
            form = json.loads(data)
            if form["format"] != FORMAT:
                raise RewardsError(f"The inputs are not {FORMAT}. A later release may read them")
            periods: list[Period] = []
            for entry in form["periods"]:
                periods.append(_period(entry, periods[-1].policy if periods else None))
            before = form["previous"]
            previous = Link(parse_hash(before["root"]), parse_hash(before["inputsHash"])) if before else None
            inputs = cls(previous, periods, parse_hash(form["root"]), int(form["total"]))
        except RewardsError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise RewardsError(f"The inputs are not a whole {FORMAT} document") from error
        if inputs.encode() != data:
            raise RewardsError("The inputs are not in their canonical form")
        return inputs


def inputs_hash(data: bytes) -> bytes:
    """What the contract is told of the published bytes."""
    return keccak256(data)


def encode_period(period: Period) -> bytes:
    """One period by itself, for keeping until it is published."""
    return _canonical(_period_form(period, None))


def decode_period(data: bytes) -> Period:
    """The period that `encode_period` was given."""
    return _period(json.loads(data), None)


def policy_form(policy: Policy) -> dict[str, str | int]:
    """A policy as JSON."""
    return {
        "memoryRate": str(policy.memory_rate),
        "memoryDaily": str(policy.memory_daily),
        "spendRate": str(policy.spend_rate),
        "spendDaily": str(policy.spend_daily),
        "capBasisPoints": policy.cap_basis_points,
        "periodSeconds": policy.period_seconds,
        "carrySeconds": policy.carry_seconds,
    }


def _period_form(period: Period, before: Policy | None) -> dict[str, Any]:
    form: dict[str, Any] = {"start": period.start}
    if period.policy != before:
        form["policy"] = policy_form(period.policy)
    parts = {"addresses": period.addresses, **period.earnings}
    return form | {name: part for name, part in parts.items() if part}


def _period(form: dict[str, Any], policy: Policy | None) -> Period:
    if policy is None or "policy" in form:
        given = form["policy"]
        policy = Policy(
            memory_rate=int(given["memoryRate"]),
            memory_daily=int(given["memoryDaily"]),
            spend_rate=int(given["spendRate"]),
            spend_daily=int(given["spendDaily"]),
            cap_basis_points=given["capBasisPoints"],
            period_seconds=given["periodSeconds"],
            carry_seconds=given["carrySeconds"],
        )
    check_whole("A period's start", form["start"], 0, _LAST_START)
    addresses = {name: parse_address(address) for name, address in form.get("addresses", {}).items()}
    earnings = {layer: form[layer] for layer in LAYERS if layer in form}
    period = Period(form["start"], policy, earnings, addresses)
    # A workspace that was named like an address would be one earner with that address.
    if not all(_WORKSPACE.fullmatch(name) for part in (addresses, *earnings.values()) for name in part):
        raise RewardsError(f"The period at {period.start} names something that is not a workspace's id")
    for layer, _, ticket, units in period.tickets():
        check_whole(f"A ticket's {layer}", units, 1, 1 if layer == MEMORY else MOST_UNITS)
        if not _TICKET.fullmatch(ticket):
            raise RewardsError(f"The period at {period.start} has a ticket that is not 32 hexadecimal digits")
    return period


def _canonical(form: dict[str, Any]) -> bytes:
    return json.dumps(form, sort_keys=True, separators=(",", ":")).encode("ascii")
