"""Following a history's chains from what a store already has, and finding what is wrong with them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.snapshots.entries import Push
from teamlore.snapshots.keys import Keys
from teamlore.snapshots.refusals import damaged, rolled_back
from teamlore.snapshots.shards import Head, Place, Shard
from teamlore.snapshots.shelf import Shelf

_LAG = "Gateways can take a while to list a new shard, so try again later. "
_MEND = "A machine that has the workspace mends it with: teamlore snapshot compact"
_SALVAGE = "To take what is whole, restore with --salvage."


@dataclass
class Followed:
    """The whole pushes that were found, and where that leaves each chain.

    `covered` is what full snapshots among them hold. `unfinished` are chains that end inside a push,
    which may be on its way. Any other trouble is among the `faults`.
    """

    heads: dict[str, Head]
    covered: dict[str, Head] = field(default_factory=dict)
    pushes: list[Push] = field(default_factory=list)
    shards: int = 0
    ended: bool = False
    faults: list[TeamloreError] = field(default_factory=list)
    unfinished: list[TeamloreError] = field(default_factory=list)


def keys_shards(shelf: Shelf) -> list[Shard]:
    """Every shard of keys that is there, or that the store kept."""
    shelf.fetch(shelf.places("keys"))
    if found := [shard for shard in shelf.shards.values() if shard.header.kind == "keys"]:
        return found
    shelf.require_no_fault("keys")
    if others := shelf.fetch(shelf.places()[:1]):
        raise _missing(shelf, Place(others[0].header.chain, 1), "The keys are in it, or in another's first. ")
    raise TeamloreError(
        ErrorCode.NOT_FOUND,
        f"No snapshots of {shelf.address} were found there. {_LAG if shelf.lags else ''}"
        "Check the address and the destination against the recovery sheet.",
    )


def follow(shelf: Shelf, keys: Keys, known: Mapping[str, Head], *, skipping: bool = True) -> Followed:
    """All that lies past `known`. With `skipping`, full snapshots stand in for what they cover."""
    followed = Followed(dict(known))
    while skipping and (full := _latest_full(shelf, followed.heads)):
        push = Push(full, keys)
        for chain, covered in (*push.seen.items(), (push.chain, full[-1].head)):
            followed.covered[chain] = max(Head(*covered), followed.covered.get(chain, Head()))
            followed.heads[chain] = max(Head(*covered), followed.heads.get(chain, Head()))
        followed.pushes.append(push)
        followed.shards += len(full)
    later = shelf.fetch(p for p in shelf.places() if p.seq > followed.heads.get(p.chain, Head()).seq)
    furthest = {shard.header.chain: shard.header.seq for shard in later}
    for chain in sorted({*furthest, *(place.chain for place in shelf.faults)}):
        _walk(shelf, keys, followed, chain, furthest.get(chain, 0))
    for chain, head in (
        (chain, Head(*head)) for push in followed.pushes for chain, head in push.seen.items()
    ):
        reached, shard = followed.heads.get(chain, Head()), shelf.shards.get(Place(chain, head.seq))
        if reached.seq < head.seq:
            lacking = (Place(chain, seq) for seq in range(reached.seq + 1, head.seq + 1))
            place = next((place for place in lacking if place not in shelf.shards), Place(chain, head.seq))
            followed.faults.append(_missing(shelf, place))
        elif shard and shard.hash != head.hash:
            followed.faults.append(damaged(shard.name, "is not the one that another machine saw", _SALVAGE))
    return followed


def _latest_full(shelf: Shelf, known: Mapping[str, Head]) -> list[Shard]:
    """The shards of the newest full snapshot that is whole and not yet taken, if there is one."""
    unread = [place for place in shelf.places("full") if place.seq > known.get(place.chain, Head()).seq]
    last_of_chain: dict[str, Shard] = {}
    for place in reversed(unread):
        for shard in () if place.chain in last_of_chain else shelf.fetch([place]):
            header = shard.header
            if header.kind == "full" and header.part == header.parts:
                last_of_chain[place.chain] = shard
    for last in sorted(last_of_chain.values(), key=lambda shard: shard.header.at, reverse=True):
        chain, end = last.place
        shards = shelf.fetch(Place(chain, seq) for seq in range(end - last.header.parts + 1, end + 1))
        linked = all(_continues(shards[:index], shard) for index, shard in enumerate(shards))
        if linked and len(shards) == last.header.parts and not shelf.forks & {s.place for s in shards}:
            return shards
    return []


def _continues(begun: list[Shard], shard: Shard) -> bool:
    """Whether it is the next part of the push that these begin."""
    header = shard.header
    if not begun:
        return header.part == 1
    last = begun[-1].header
    expected = (begun[-1].hash, last.kind, last.part + 1, last.parts)
    return (header.prev, header.kind, header.part, header.parts) == expected


def _walk(shelf: Shelf, keys: Keys, followed: Followed, chain: str, furthest: int) -> None:
    at = followed.heads.get(chain, Head())
    begun: list[Shard] = []
    while shard := shelf.shards.get(place := Place(chain, at.seq + 1)):
        if place in shelf.forks:
            advice = f"A store was copied while it ran, and both copies pushed. {_MEND}. {_SALVAGE}"
            followed.faults.append(damaged(str(place), "was published twice, with different content", advice))
            return
        if (shard.header.prev or "") != at.hash or not _continues(begun, shard):
            followed.faults.append(damaged(shard.name, "does not follow the shard before it", _SALVAGE))
            return
        at = shard.head
        begun.append(shard)
        if shard.header.part == shard.header.parts:
            if shard.header.kind in ("delta", "full"):
                followed.pushes.append(Push(begun, keys))
            followed.ended |= shard.header.kind == "end"
            followed.heads[chain] = at
            followed.shards += len(begun)
            begun = []
    if place in shelf.faults or furthest > at.seq:
        followed.faults.append(_missing(shelf, place))
    elif begun:
        followed.unfinished.append(_missing(shelf, place, "It is part of a push that has not finished. "))


def _missing(shelf: Shelf, place: Place, why: str = "") -> TeamloreError:
    name, reason = shelf.faults.get(place, (str(place), "is missing"))
    return damaged(name, reason, f"{why}{_LAG if shelf.lags else ''}{_MEND}. {_SALVAGE}")


def require_listed(shelf: Shelf, listed: Mapping[str, int], excused: Mapping[str, Head]) -> None:
    """Refuse a listing that lacks a shard that an earlier one had, unless a full snapshot covers it."""
    for place in map(Place._make, listed.items()):
        if place.seq > excused.get(place.chain, Head()).seq and place not in shelf:
            advice = "Try again later, or add a gateway." if shelf.lags else "Check the folder."
            raise rolled_back(f"the shard {place}, which was there before", f"{advice} {_MEND}")


def checked_head(text: str) -> str:
    """The head hash that a person typed."""
    if re.fullmatch("[0-9a-f]{16,64}", head := text.strip().lower()):
        return head
    raise TeamloreError(
        ErrorCode.VALIDATION, "A head is 16 to 64 hexadecimal digits. Copy it from: teamlore snapshot status"
    )


def require_head(shelf: Shelf, followed: Followed, head: str) -> None:
    """Refuse a history that does not reach the shard with this hash."""
    if any(known.hash.startswith(head) for known in followed.heads.values()):
        return
    if not any(s.header.seq <= followed.heads.get(s.header.chain, Head()).seq for s in shelf.named_by(head)):
        advice = f"{_LAG if shelf.lags else ''}Check the hash, and that the last push finished."
        raise rolled_back(f"the head {head}", advice)
