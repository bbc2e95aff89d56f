from dataclasses import dataclass

import pytest

from teamlore import ErrorCode, TeamloreError
from teamlore_publisher import publishing
from teamlore_publisher.chain import Chain
from teamlore_publisher.rounds import run_round
from tests.chains import Anvil, deploy_rewards
from tests.conftest import running
from tests.ledger.earning import ALICE, BOB, books_of


@pytest.fixture(scope="module")
def shared(missing):
    with running(missing, Anvil) as node:
        yield deploy_rewards(node)


@pytest.fixture
def rewound(shared):
    """One contract serves a module, and is put back after each test."""
    snapshot = shared.node.rpc("evm_snapshot")
    yield shared
    shared.node.rpc("anvil_dropAllTransactions")
    assert shared.node.rpc("evm_revert", snapshot)
    shared.node.rpc("anvil_setNextBlockBaseFeePerGas", hex(shared.chain.block().base_fee))
    shared.node.mining(True)


@dataclass
class World:
    """A ledger with two earning workspaces, and a contract with an hour's delay.

    `sent` has each transaction that rounds handed to the node, as often as they did.
    """

    books: object
    deployed: object
    sent: list
    monkeypatch: object

    def __post_init__(self):
        self.node, self.contract, self.treasury = (
            self.deployed.node,
            self.deployed.contract,
            self.books.treasury,
        )

    def earn(self):
        """Alice earns one token more, and Bob two, in a period that closes."""
        self.books.grant(credits=1), self.books.grant("second", micros=2_000_000)
        self.books.clock.advance(minutes=10)

    def round(self, state=None, *, person=False, books=None):
        """Given a state, the round must end in it."""
        books = books or self.books
        report = run_round(books.installation, self.contract, self.deployed.publisher)
        if state:
            assert (report.state, report.needs_a_person) == (state, person), report.message
            assert books.treasury.status().publisher == report
        return report

    def mining(self, on):
        """A round waits for its receipt only while one can come."""
        self.node.mining(on)
        self.monkeypatch.setattr(publishing, "_RECEIPT_WAIT", 60 if on else 0)

    def mature(self):
        self.node.advance(3_600)

    def publish(self):
        """From new earnings to a root that is served."""
        self.earn()
        root = self.round("pending").pending_root
        self.mature()
        self.round("upToDate")
        return bytes.fromhex(root[2:])

    def send(self, call, role="owner"):
        count = len(self.sent)
        self.deployed.send(call, role)
        del self.sent[count:]

    @property
    def state(self):
        return self.contract.state_now()

    @property
    def nonce(self):
        return self.deployed.chain.nonce(self.deployed.publisher.address, "pending")

    def served(self, account=ALICE):
        """The total that is served, once the contract has shown that it would pay it. Or None."""
        try:
            proof = self.treasury.proof(account)
        except TeamloreError as error:
            if error.code != ErrorCode.NOT_FOUND:
                raise
            return None
        self.deployed.chain.simulate(self.claim_of(proof), self.deployed.stranger.address)
        return int(proof.total)

    def claim_of(self, proof):
        return self.contract.claim(
            proof.address, int(proof.total), [bytes.fromhex(p[2:]) for p in proof.proof]
        )


@pytest.fixture
def world_of(clock, monkeypatch):
    sent, broadcast = [], Chain.broadcast
    monkeypatch.setattr(Chain, "broadcast", lambda chain, raw: (sent.append(raw), broadcast(chain, raw))[1])
    monkeypatch.setattr(publishing, "_RECEIPT_WAIT", 60)
    with books_of(clock) as books:
        books.enrol(address=ALICE), books.enrol("second", BOB)

        def make(deployed):
            sent.clear()
            return World(books, deployed, sent, monkeypatch)

        yield make


@pytest.fixture
def world(rewound, world_of):
    return world_of(rewound)


@pytest.fixture
def waiting(world):
    """A root is sent, and nothing is mined until the test says so."""
    world.mining(False)
    world.earn()
    return bytes.fromhex(world.round("sent").transaction[2:])
