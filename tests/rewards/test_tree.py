"""The tree is OpenZeppelin's StandardMerkleTree."""

import random

import pytest

from teamlore_rewards import MerkleTree, RewardsError, keccak, root_of
from teamlore_rewards.addresses import hash_text, parse_hash
from tests.rewards.openzeppelin import their_trees
from tests.rewards.strategies import ADDRESSES
from tests.services import ServiceMissingError

A = ADDRESSES[0]


def totals_of(count):
    draw = random.Random(count)
    edges = [0, 1, 2**256 - 1]
    return {
        f"0x{draw.getrandbits(160):040x}": draw.choice([*edges, draw.getrandbits(90)]) for _ in range(count)
    }


def test_roots_and_proofs_equal_openzeppelins(missing):
    all_totals = [totals_of(count) for count in (*range(1, 35), 127, 128, 129, 777)]
    try:
        theirs = their_trees(all_totals)
    except ServiceMissingError as error:
        missing(str(error))
    for totals, their in zip(all_totals, theirs, strict=True):
        tree = MerkleTree(totals)
        assert hash_text(tree.root) == their["root"]
        together = {address: (total, proof) for address, total, proof in tree.proofs()}
        for (address, total), proof in zip(totals.items(), their["proofs"], strict=True):
            assert tree.proof(address) == together[address] == (total, tuple(map(parse_hash, proof)))


def test_a_stored_tree_proves_its_accounts_and_no_others():
    totals = totals_of(21)
    tree = MerkleTree.from_bytes(MerkleTree(totals).to_bytes())
    assert (len(tree), tree.totals()) == (21, totals)
    for address in totals:
        total, proof = tree.proof(address)
        assert root_of(address, total, proof) == tree.root != root_of(address, total ^ 1, proof)
    assert [tree.proof(address) for address in (A, "0x" + "8" * 40, "0x" + "f" * 40)] == [None] * 3
    with pytest.raises(RewardsError):
        MerkleTree.from_bytes(tree.to_bytes()[:-1])


@pytest.mark.parametrize(
    "totals", [{}, {A: -1}, {A: 2**256}, {A: 1.0}, {"0x" + "a" * 40: 1, "0x" + "A" * 40: 2}]
)
def test_a_tree_that_could_not_pay_right_is_refused(totals):
    with pytest.raises(RewardsError):
        MerkleTree(totals)


def test_both_keccaks_are_ethereums():
    empty = "c5d2460186f7233c927e7db2dcc703c0e500b653ca82273b7bfad8045d85a470"
    quick, portable = keccak._quick(), keccak._portable()
    assert quick(b"").hex() == empty
    assert all(quick(bytes(size)) == portable(bytes(size)) for size in (0, 32, 64, 135, 136, 137, 5_000))
