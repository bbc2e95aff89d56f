from dataclasses import dataclass

import pytest

from teamlore.settings import load_settings
from teamlore_publisher.archive import Archive
from teamlore_rewards.addresses import hash_text
from tests.ledger.earning import ALICE, BOB, books_of

HOUR = 3_600


@dataclass
class World:
    """A ledger with two earning workspaces, and its contract. Roots are proposed by hand."""

    books: object
    deployed: object

    def build(self):
        """Alice earns one token more, and Bob two."""
        self.books.grant(credits=1), self.books.grant("second", micros=2_000_000)
        self.books.clock.advance(minutes=10)
        self.books.treasury.settle()
        built = self.books.treasury.build()
        Archive.of(load_settings()).put(built.root, self.books.treasury.inputs(hash_text(built.root)))
        return built

    def propose(self, root, total, inputs_hash):
        self.deployed.send(self.deployed.contract.propose(root, total, inputs_hash), "publisher")

    def publish(self, *, mature=True):
        built = self.build()
        self.propose(built.root, built.total, built.inputs_hash)
        if mature:
            self.deployed.advance(HOUR)
        return built

    @property
    def state(self):
        return self.deployed.contract.state_now()


@pytest.fixture
def world(deployed, clock):
    with books_of(clock) as books:
        books.enrol(address=ALICE), books.enrol("second", BOB)
        books.treasury.bind(deployed.chain.id, deployed.contract.address)
        yield World(books, deployed)
