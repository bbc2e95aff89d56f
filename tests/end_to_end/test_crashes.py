"""A Celery worker is killed after each step of a payment, and its successor finishes that payment."""

import signal
from pathlib import Path

import pytest

import teamlore
from teamlore_publisher.archive import Archive
from tests.chains import TOKEN, deploy_rewards
from tests.end_to_end.operating import Public, Team
from tests.ledger.earning import ALICE, books_of

STEPS = (
    "asked",
    "confirmed",
    "settled",
    "built",
    "archived",
    "journalled",
    "sent",
    "mined",
    "matured",
    "served",
)


class Payments:
    """One earner, a contract, and a worker that dies when it is told to."""

    def __init__(self, site, anvil, openrouter, processes, admin, books, orders):
        self.anvil, self.openrouter, self.processes = anvil, openrouter, processes
        self.admin, self.books, self.treasury, self.orders = admin, books, books.treasury, orders
        self.deployed = deploy_rewards(anvil, emission_per_day=10**9 * TOKEN)
        self.contract = self.deployed.contract
        self.team, self.public = Team(site), Public(site, anvil, self.contract)
        self.calls, self.total = [], 0

    def start_worker(self):
        self.orders.write_text("")
        self.openrouter.on_request = lambda *_: None
        program = (str(Path(__file__).with_name("dying.py")), str(self.orders))
        env = self.deployed.env("publisher")
        self.worker = self.processes.start("publisher", "worker", env=env, program=program)

    def crash_after(self, step):
        """Report a call, and return once the worker has died of it."""
        self.processes.expect_end(self.worker)
        self.orders.write_text(step)
        if step == "asked":
            self.openrouter.on_request = lambda *_: (self.worker.kill(), self.worker.wait())
        self.anvil.mining(step != "sent")
        # Each costs twice the last, so no loss can hide behind a double payment.
        cents = 2 ** len(self.calls)
        self.calls.append(self.openrouter.generate(f"{cents // 100}.{cents % 100:02}"))
        self.total += cents * TOKEN // 100
        self.team.report(self.calls[-1])
        if step == "matured":
            self.processes.until(lambda: self.contract.state_now().pending)
            self.anvil.advance(3600)
        assert self.processes.until(self.worker.poll) == -signal.SIGKILL

    def done(self):
        """The steps that the last call has been through, by the store, the disk, the chain and the server."""
        built = next((each for each in self.treasury.line() if each.total == self.total), None)
        journalled, state = self.treasury.position().proposal, self.contract.state_now()
        mined = state.newest.total == self.total
        facts = {
            "asked": self.calls[-1] in [id for _, id in self.openrouter.asked],
            "confirmed": self.admin.spend_counts().confirmed == len(self.calls),
            "settled": int(self.treasury.status().total) == self.total,
            "built": built,
            "archived": built and Archive.of(self.books.installation.settings).has(built.root),
            "journalled": built and journalled.root == built.root,
            "sent": mined or self.anvil.waiting(),
            "mined": mined,
            "matured": state.current.total == self.total,
            "served": self.public.served(ALICE) == self.total,
        }
        return tuple(step for step in STEPS if facts[step])

    def pay(self):
        self.processes.until(lambda: self.public.matures_to({ALICE: self.total}))
        self.deployed.send(self.public.claim(ALICE), "stranger")
        assert self.deployed.token.balance(ALICE) == self.total

    def transactions(self):
        """The publisher's on chain, and how often anybody has handed the node one."""
        nonce = self.deployed.chain.nonce(self.deployed.publisher.address, "pending")
        return nonce, self.anvil.log.count("eth_sendRawTransaction")


@pytest.fixture
def payments(site, anvil, openrouter, processes, tmp_path):
    with teamlore.Admin() as admin, books_of() as books:
        admin.enrol()
        admin.set_payout_address(ALICE)
        admin.set_provider_key("openrouter", openrouter.key)
        yield Payments(site, anvil, openrouter, processes, admin, books, tmp_path / "die-after")


def test_nothing_is_lost_paid_twice_or_sent_twice(payments, processes, anvil, site, elsewhere, cli):
    processes.start("publisher", "beat")
    payments.start_worker()
    payments.team.share()
    payments.total = TOKEN
    payments.pay()

    for count, step in enumerate(STEPS[:-1], 1):
        paid, (nonce, handed) = payments.total, payments.transactions()
        payments.crash_after(step)
        assert payments.done() == STEPS[:count]
        assert payments.public.served(ALICE) == paid, step
        journalled = payments.treasury.position().proposal

        payments.start_worker()
        if step == "sent":
            processes.until(lambda: "waits to be mined" in processes.log(payments.worker))
            assert anvil.waiting() == [journalled.transaction_hash]
            anvil.mine()
            anvil.mining(True)
        payments.pay()
        assert payments.done() == STEPS
        # The second that the node was handed is the claim.
        assert payments.transactions() == (nonce + 1, handed + 2), step
        assert payments.deployed.chain.receipt(journalled.transaction_hash).succeeded, step

    assert payments.deployed.token.balance(ALICE) == 611 * TOKEN // 100
    outsider = {**elsewhere("outsider"), **payments.deployed.env()}
    checked = cli("rewards", "verify", "--from", site.url, "--json", env=outsider).json
    assert [root["finding"] for root in checked["roots"]] == ["true"] * len(STEPS)
