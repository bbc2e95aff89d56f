"""The tree of cumulative totals. It equals OpenZeppelin's StandardMerkleTree of (address, uint256)."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from teamlore_rewards.addresses import parse_address
from teamlore_rewards.errors import RewardsError
from teamlore_rewards.keccak import keccak256
from teamlore_rewards.policy import check_whole

_PADDING = bytes(12)
_ADDRESS, _WORD, _PLACE = 20, 32, 4
_ENTRY = _ADDRESS + _WORD + _PLACE
_MOST = 2**256 - 1

Path = tuple[bytes, ...]


class MerkleTree:
    """A complete binary tree in an array, with the leaves at its end in falling order of their hashes.

    It is held as it is stored, so that one proof is read without unpacking the rest: an entry for each
    account in order of address (20 bytes, the total in 32, its leaf's place in 4), then the nodes.
    """

    def __init__(self, totals: Mapping[str, int]) -> None:
        accounts = sorted(_packed(address, total) for address, total in totals.items())
        count = len(accounts)
        if not count:
            raise RewardsError("A tree needs at least one account")
        if len({account[:_ADDRESS] for account in accounts}) < count:
            # The contract would pay the larger of the two leaves, not their sum.
            raise RewardsError("An address is there twice, in two spellings")
        leaves = [_leaf(account) for account in accounts]
        nodes, places = [b""] * (2 * count - 1), [b""] * count
        for rank, index in enumerate(sorted(range(count), key=leaves.__getitem__)):
            place = 2 * count - 2 - rank
            nodes[place], places[index] = leaves[index], place.to_bytes(_PLACE)
        for place in range(count - 2, -1, -1):
            nodes[place] = _parent(nodes[2 * place + 1], nodes[2 * place + 2])
        self._data = b"".join([*map(bytes.__add__, accounts, places), *nodes])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The tree that gave these bytes."""
        if not data or (len(data) + _WORD) % (_ENTRY + 2 * _WORD):
            raise RewardsError("These are not the bytes of a tree")
        tree = cls.__new__(cls)
        tree._data = data
        return tree

    def to_bytes(self) -> bytes:
        """All of it, for storage."""
        return self._data

    def __len__(self) -> int:
        return (len(self._data) + _WORD) // (_ENTRY + 2 * _WORD)

    @property
    def root(self) -> bytes:
        """What the contract is given."""
        start = len(self) * _ENTRY
        return self._data[start : start + _WORD]

    def totals(self) -> dict[str, int]:
        """Each account's total, in order of address."""
        return {address: total for address, total, _ in map(self._entry, range(len(self)))}

    def proof(self, address: str) -> tuple[int, Path] | None:
        """An account's total and its proof, or None if it has no leaf."""
        wanted = parse_address(address)
        index = bisect_left(range(len(self)), wanted, key=lambda index: self._entry(index)[0])
        if index == len(self) or (entry := self._entry(index))[0] != wanted:
            return None
        start = len(self) * _ENTRY
        starts = (start + place * _WORD for place in _siblings(entry[2]))
        return entry[1], tuple(self._data[at : at + _WORD] for at in starts)

    def proofs(self) -> Iterator[tuple[str, int, Path]]:
        """Each account with its total and its proof."""
        data = self._data
        nodes = [data[at : at + _WORD] for at in range(len(self) * _ENTRY, len(data), _WORD)]
        # A node's proof is its sibling, then its parent's proof.
        paths: list[Path] = [()]
        for parent in range(len(self) - 1):
            paths += ((nodes[2 * parent + 2], *paths[parent]), (nodes[2 * parent + 1], *paths[parent]))
        for address, total, place in map(self._entry, range(len(self))):
            yield address, total, paths[place]

    def _entry(self, index: int) -> tuple[str, int, int]:
        entry = self._data[index * _ENTRY : (index + 1) * _ENTRY]
        total, place = entry[_ADDRESS:-_PLACE], entry[-_PLACE:]
        return f"0x{entry[:_ADDRESS].hex()}", int.from_bytes(total), int.from_bytes(place)


def root_of(address: str, total: int, proof: Sequence[bytes]) -> bytes:
    """The root that a proof leads to, as the contract computes it."""
    node = _leaf(_packed(address, total))
    for sibling in proof:
        node = _parent(node, sibling)
    return node


def _packed(address: str, total: int) -> bytes:
    check_whole("A total", total, 0, _MOST)
    return bytes.fromhex(parse_address(address)[2:]) + total.to_bytes(_WORD)


def _leaf(account: bytes) -> bytes:
    """Hashed twice, so that no inner node can pass for a leaf."""
    return keccak256(keccak256(_PADDING + account))


def _parent(one: bytes, other: bytes) -> bytes:
    return keccak256(one + other if one < other else other + one)


def _siblings(place: int) -> list[int]:
    # Counted from one, siblings differ in their last bit, and a parent is its child without that bit.
    number = place + 1
    return [((number >> level) ^ 1) - 1 for level in range(number.bit_length() - 1)]
