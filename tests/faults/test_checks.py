"""The campaign's checks can fail: each fault is planted in a real store, and must be found."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from faults.checks import memory, messages, payments, tables
from faults.findings import Kind
from faults.stores import Store
from faults.workload import Script
from teamlore import ErrorCode, TeamloreError
from teamlore.errors import unexpected
from tests.ledger.earning import ALICE, books_of


class Scene:
    """A script that has been carried out in full."""

    def __init__(self, person, home):
        self.person, self.store, self.script = person, Store(home), Script("", random.Random(1))
        for _ in range(40):
            self.send(self.script.draw())

    def send(self, write):
        assert self.script.hear(write, self.person.call(write.operation, write.arguments))
        return write

    def next(self, kind):
        """A write of this kind, which has not been sent."""
        while (write := self.script.draw(kind)).kind != kind:
            self.send(write)
        return write

    def kinds_found(self):
        held = memory.Held(self.person.export().to_dict())
        # Reading the files would drop this process's locks on them.
        self.person.close()
        writes = self.script.writes
        found = [*memory.check(writes, held), *memory.check_files(writes, self.store.files())]
        return {finding.kind for finding in [*found, *tables.check(self.store)]}


def edit(store, statement):
    with closing(sqlite3.connect(store.file)) as connection, connection:
        assert connection.execute(statement).rowcount


@pytest.fixture
def scene(person, home):
    return Scene(person, home)


@pytest.mark.parametrize("arrived", [True, False])
def test_a_write_in_doubt_may_have_happened_or_not(scene, arrived):
    for write in [scene.next(kind) for kind in ("correct", "resolve", "forget topic", "import")]:
        if arrived:
            scene.person.call(write.operation, write.arguments)

    assert scene.kinds_found() == set()


@pytest.mark.parametrize(
    ("kind", "found"),
    [
        *((kind, Kind.LOST) for kind in ("add", "correct", "import", "resolve")),
        ("forget", Kind.NOT_FORGOTTEN),
    ],
)
def test_a_write_that_was_confirmed_and_is_not_there(scene, kind, found):
    write = scene.next(kind)
    write.reply = {"recordId": "rec_lost", "version": 1} if write.operation == "add" else {"done": True}

    assert scene.kinds_found() == {found}


def test_a_retry_that_became_a_second_record(scene):
    write = scene.send(scene.next("add"))
    scene.person.call("add", {**write.arguments, "idempotencyKey": "another"})

    assert scene.kinds_found() == {Kind.REPEATED}


def test_half_an_import(scene):
    scene.person.call("import", {"records": scene.next("import").arguments["records"][:1]})

    assert scene.kinds_found() == {Kind.HALF_APPLIED}


def test_half_a_forget(scene):
    scene.person.forget(scene.next("forget topic").targets[0])

    assert scene.kinds_found() == {Kind.HALF_APPLIED}


def test_a_record_that_nobody_wrote(scene):
    scene.person.add("From nowhere.")

    assert scene.kinds_found() == {Kind.WRONG}


def test_forgotten_text_that_is_left_in_a_file(scene, home):
    added = scene.send(scene.next("import"))
    while scene.send(scene.next("forget topic")).targets != added.reply["recordIds"]:
        pass
    (home / "teamlore.db-leftover").write_text(f"\0{added.texts[0]}")

    assert scene.kinds_found() == {Kind.NOT_FORGOTTEN}


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM events WHERE seq = 2",
        "UPDATE events SET kind = 'other' WHERE kind = 'record.added'",
        "UPDATE events SET kind = 'other' WHERE kind = 'record.forgotten'",
        "UPDATE conflicts SET status = 'converged' WHERE status = 'open'",
        "UPDATE conflicts SET status = 'resolved' WHERE status = 'open'",
    ],
)
def test_rows_that_do_not_go_together(scene, statement):
    for kind in ("forget topic", "add", "dispute"):
        scene.send(scene.next(kind))
    edit(scene.store, statement)

    assert scene.kinds_found() == {Kind.HALF_APPLIED}


@pytest.fixture
def ledger(clock, home):
    """Alice has earned two credits, and they are settled."""
    with books_of(clock) as books:
        books.enrol(address=ALICE)
        books.grant(credits=2)
        clock.advance(minutes=10)
        books.treasury.settle()
        yield books, Store(home)


def payments_found(store, paid=2, roots=(2,), sent=1, finished=True):
    chain = payments.OnChain({ALICE: paid * payments.CREDIT}, [n * payments.CREDIT for n in roots], sent)
    return {
        each.kind for each in payments.check({ALICE: 2 * payments.CREDIT}, store, chain, finished=finished)
    }


@pytest.mark.parametrize(
    ("chain", "found"),
    [
        ({}, set()),
        ({"paid": 1, "finished": False}, set()),
        ({"paid": 1}, {Kind.LOST}),
        ({"paid": 4, "finished": False}, {Kind.OVERPAID}),
        ({"roots": [4]}, {Kind.OVERPAID}),
        ({"sent": 2}, {Kind.REPEATED}),
        ({"roots": [2, 2], "sent": 2}, {Kind.REPEATED}),
    ],
)
def test_a_chain_that_pays_or_promises_other_than_was_earned(ledger, chain, found):
    assert payments_found(ledger[1], **chain) == found


def test_earnings_that_were_settled_twice(ledger, clock):
    books, store = ledger
    edit(store, "UPDATE earnings SET period = NULL")
    clock.advance(minutes=10)
    books.treasury.settle()

    assert payments_found(store) == {Kind.OVERPAID}


def test_a_total_without_its_period(ledger):
    edit(ledger[1], "DELETE FROM accruals")

    assert payments_found(ledger[1]) == {Kind.HALF_APPLIED}


def refusal_saying(message):
    return TeamloreError(ErrorCode.UNAVAILABLE, message).to_dict()


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        (refusal_saying("The disk is full. Free some space."), set()),
        (refusal_saying("The disk is full."), {Kind.UNCLEAR}),
        (refusal_saying("Something went wrong. Try again."), {Kind.UNCLEAR}),
        (unexpected(type("full", (Exception,), {})()).to_dict(), {Kind.UNCLEAR}),
        (None, {Kind.UNCLEAR}),
        ({"recordId": "rec_stored"}, {Kind.WRONG}),
    ],
)
def test_a_refusal_needs_its_cause_and_a_next_step(reply, found):
    assert {finding.kind for finding in messages.check_refusal(reply, "full")} == found


def test_a_traceback_in_a_log():
    crashed = subprocess.run([sys.executable, "-c", "1 / 0"], capture_output=True, text=True)

    assert [finding.kind for finding in messages.check_log(crashed.stderr)] == [Kind.UNCLEAR]
    assert list(messages.check_log("WARNING Redis does not answer.")) == []
