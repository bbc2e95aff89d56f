"""Filling the ledger, for the tests of all that stands on it."""

import secrets
from contextlib import closing, contextmanager

import teamlore
from teamlore.access.identities import local_identity
from teamlore.installation import Installation
from teamlore.ledger.earnings import Earning, earn
from teamlore.rewards import Rewards
from teamlore.settings import load_settings
from teamlore.times import system_clock, to_micros
from teamlore.treasury import Treasury

ALICE, BOB, CAROL = (f"0x{digit * 40}" for digit in "abc")


class Books:
    """The test's store, as its owner and its publisher see it."""

    def __init__(self, installation):
        self.installation, self.clock = installation, installation.clock
        self.treasury = Treasury(installation)

    def rewards(self, workspace="default"):
        """That workspace's, which is made if need be."""
        identity = local_identity(self.installation.database, load_settings(workspace=workspace), self.clock)
        return Rewards(self.installation, identity)

    def enrol(self, workspace="default", address=None):
        rewards = self.rewards(workspace)
        rewards.enrol()
        if address:
            rewards.set_payout_address(address)
        return rewards

    def earn_credit(self, workspace="default"):
        """The real way: one agent writes, and another's question finds it."""
        word = f"w{secrets.token_hex(6)}"
        options = {"workspace": workspace, "clock": self.clock, "background": False}
        with teamlore.Memory(agent="planner", **options) as planner:
            record_id = planner.add(f"The password policy is called {word}.").record_id
        with teamlore.Memory(agent="builder", **options) as builder:
            assert builder.recall(word).items
        return record_id

    def grant(self, workspace="default", *, credits=0, micros=0):
        """The quick way: rows as recall and confirmation leave them."""
        id, now = self.rewards(workspace).summary().workspace_id, to_micros(self.clock())
        with self.installation.database.write() as (connection, _):
            for layer, units in [("memory", 1)] * credits + [("spend", micros)] * bool(micros):
                assert earn(connection, Earning(secrets.token_bytes(16), id, layer, units, "agt_test", now))


@contextmanager
def books_of(clock=system_clock, url=None):
    with closing(Installation(load_settings(database_url=url), clock)) as installation:
        yield Books(installation)
