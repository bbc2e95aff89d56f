from datetime import UTC, datetime

import pytest
from sqlalchemy import delete

from teamlore import Admin
from teamlore.access import sessions
from teamlore.access.callers import SignedIn
from teamlore.contract.rewards import PublisherReport
from teamlore.memory.fitting import cursor_for
from teamlore.rewards import Rewards
from teamlore.store.ledger_tables import earnings
from teamlore.times import to_micros
from teamlore_rewards import TOKEN, Policy
from teamlore_rewards.addresses import checksummed
from tests.ledger.earning import ALICE, BOB
from tests.ledger.published import line_of


@pytest.fixture
def viewer(books):
    with Admin() as admin:
        admin.create_person("viewer@example.com", role="viewer")
    with books.installation.changing() as change:
        token = sessions.start_session(change.connection, "viewer@example.com", to_micros(books.clock()))
    return Rewards(books.installation, SignedIn(token, "default"))


def settle(books):
    books.clock.advance(minutes=10)
    books.treasury.settle()


def test_periods_show_each_layer_what_was_held_and_what_was_carried(books):
    rewards, cap = books.enrol(), Policy().cap("memory")
    books.enrol("other", BOB), books.grant("other", credits=1, micros=7)
    books.grant(credits=5, micros=250_000)
    settle(books)
    rewards.set_payout_address(ALICE)
    settle(books)
    books.grant(credits=1)

    assert [tuple(dict(period).values()) for period in rewards.by_period().periods] == [
        (datetime(2026, 3, 1, 9, 10, tzinfo=UTC), checksummed(ALICE), 0, str(5 * TOKEN - cap), 0, "0"),
        (datetime(2026, 3, 1, 9, tzinfo=UTC), None, 5, str(cap), 250_000, str(TOKEN // 4)),
    ]
    assert [(agent.credits, agent.spend_micros) for agent in rewards.by_agent().agents] == [(6, 250_000)]
    assert [record.period is None for record in rewards.by_record().records] == [True] + [False] * 5


def test_pages_hold_everything_once_while_more_is_earned(books, refusal):
    rewards = books.enrol(address=ALICE)
    for _ in range(51):
        books.grant(credits=2, micros=1)
        books.clock.advance(minutes=10)
    books.treasury.settle()
    # One recall's credits share their time, and here such a pair lies across the end of each page.
    books.grant(credits=1)
    periods, records = [rewards.by_period()], [rewards.by_record()]

    for pages, read in ((periods, rewards.by_period), (records, rewards.by_record)):
        while cursor := pages[-1].next_cursor:
            books.grant(credits=1), settle(books)
            pages.append(read(cursor))

    assert [len(page.periods) for page in periods] == [50, 1]
    starts = [period.start for page in periods for period in page.periods]
    assert starts == sorted(set(starts), reverse=True)
    assert {(period.credits, period.spend_micros) for page in periods for period in page.periods} == {(2, 1)}
    assert [len(page.records) for page in records] == [50, 50, 3]
    settled_in = [record.period for page in records for record in page.records]
    assert settled_in == [None, *sorted(starts * 2, reverse=True)]
    for cursor in ("2", periods[0].next_cursor, cursor_for("credits", 1, "no ticket")):
        assert refusal(rewards.by_record, cursor).code == "VALIDATION"


def test_a_record_is_shown_as_it_is_now_and_only_to_those_who_may_see_it(books, viewer, memory_of):
    rewards, planner = books.enrol(), memory_of("planner")
    corrected, private, forgotten = (books.earn_credit() for _ in range(3))
    planner.add("Corrected. " + "x" * 500, corrects_record_id=corrected)
    planner.add("Now a secret", corrects_record_id=private, scope="private")
    planner.forget(forgotten)

    assert [(r.record_id, r.text and r.text[:12], r.forgotten) for r in rewards.by_record().records] == [
        (forgotten, None, True),
        (private, "Now a secret", False),
        (corrected, "Corrected. x", False),
    ]
    gone, shown = viewer.by_record().records
    assert (gone.record_id, gone.text, gone.topic) == (forgotten, None, None)
    assert (shown.record_id, len(shown.text), shown.agent_name, shown.reader_name) == (
        corrected,
        280,
        "planner",
        "builder",
    )
    assert [(agent.agent_name, agent.credits) for agent in viewer.by_agent().agents] == [("planner", 3)]
    for author, count in (("Planner", 2), ("builder", 0), ("nobody", 0), ("\0", 0)):
        assert len(viewer.by_record(author=author).records) == count
    planner.forget(private)
    assert [record.record_id for record in viewer.by_record().records] == [forgotten, corrected]


def test_rebuilt_earnings_name_no_agent_and_no_record(books):
    rewards = books.enrol(address=ALICE)
    books.earn_credit()
    settle(books)
    line = line_of(books)
    with books.installation.database.write() as (connection, _):
        connection.execute(delete(earnings))
    books.treasury.rebuild(line)

    assert [agent.to_dict() for agent in rewards.by_agent().agents] == [{"credits": 1, "spendMicros": 0}]
    [record] = rewards.by_record().records
    assert (record.record_id, record.forgotten, record.agent_name) == (None, False, None)


def test_only_operators_get_the_publishers_own_words(books, viewer):
    words = "/srv/keys/publisher.json cannot be read."
    report = PublisherReport(at=books.clock(), state="misconfigured", message=words, needs_a_person=True)
    books.treasury.keep_report(report)

    assert books.rewards().ledger().publisher == report
    told = viewer.ledger().publisher
    assert (told.state, told.needs_a_person, "/srv" in told.to_json()) == ("misconfigured", True, False)
