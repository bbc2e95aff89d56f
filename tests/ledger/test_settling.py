"""Settling in the store, and the distributions and proofs that follow from it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore.ledger.terms import policy_of
from teamlore.settings import load_settings
from teamlore_rewards import TOKEN, Policy, root_of
from teamlore_rewards.addresses import parse_hash
from tests.ledger.earning import ALICE, BOB, CAROL, books_of
from tests.ledger.published import line_of, totals

CAP = Policy().cap("memory")


def close_period(books, periods=1):
    books.clock.advance(minutes=10 * periods)
    return books.treasury.settle()


def test_both_layers_pay_into_one_total_once_their_period_has_closed(books):
    rewards = books.enrol(address=ALICE)
    books.earn_credit()
    books.grant(micros=2_500_000)
    assert (books.treasury.settle(), books.treasury.build()) == (0, None)
    assert rewards.summary().memory.unsettled_units == 1
    assert (close_period(books), close_period(books)) == (1, 0)
    assert totals(books) == {ALICE: 7 * TOKEN // 2}
    summary = rewards.summary()
    assert (summary.memory.paid, summary.spend.paid) == (str(TOKEN), str(5 * TOKEN // 2))
    assert (summary.spend.units, summary.spend.unsettled_units) == (2_500_000, 0)


def test_catching_up_gives_what_settling_on_time_would_have(books, new_store, clock):
    with books_of(clock, new_store()) as punctual:
        for each in (books, punctual):
            each.enrol(address=ALICE), each.enrol("second", BOB), each.enrol("third")
        for gap, credits in ((1, 600), (3, 2), (0, 7), (200, 1), (5, 30)):
            for each in (books, punctual):
                each.grant(credits=credits), each.grant("second", micros=credits * 10**6)
                each.grant("third", credits=1)
                if credits == 1:
                    each.rewards("third").set_payout_address(CAROL)
            close_period(punctual, gap)
        close_period(punctual, 20)
        assert books.treasury.settle() > 144
        assert totals(books) == totals(punctual) == {ALICE: 640 * TOKEN, BOB: 640 * TOKEN, CAROL: 5 * TOKEN}


def test_what_is_committed_after_its_period_was_settled_counts_in_the_next(books, clock):
    books.enrol(address=ALICE)
    books.grant(credits=1)
    close_period(books)
    first = line_of(books)
    clock.advance(minutes=-10)
    books.grant(credits=1)
    assert close_period(books) == 0
    assert close_period(books) == 1
    assert line_of(books)[:1] == first
    assert totals(books) == {ALICE: 2 * TOKEN}


def test_pay_is_held_until_there_is_an_address_and_a_change_moves_none(books):
    rewards = books.enrol()
    books.grant(credits=5)
    close_period(books)
    summary = rewards.summary()
    assert (summary.held, summary.memory.carried) == (str(CAP), str(5 * TOKEN - CAP))
    assert (books.treasury.build(), books.treasury.status().held) == (None, str(CAP))
    rewards.set_payout_address(ALICE)
    close_period(books)
    assert totals(books) == {ALICE: 5 * TOKEN}
    rewards.set_payout_address(BOB)
    books.grant(credits=1)
    close_period(books)
    assert totals(books) == {ALICE: 5 * TOKEN, BOB: TOKEN}
    assert rewards.summary().held == "0"


@pytest.mark.parametrize("punctual", [True, False], ids=["on time", "after downtime"])
@pytest.mark.parametrize(
    ("by_period", "expected"),
    [
        ([[BOB], [], [BOB]], {ALICE: 1, BOB: 3}),
        ([[BOB], [CAROL], [], [ALICE]], {ALICE: 2, BOB: 1, CAROL: 2}),
        ([[BOB, CAROL], [BOB, CAROL], [BOB]], {ALICE: 1, BOB: 1, CAROL: 2}),
    ],
    ids=["the same again", "there and back", "several in a period"],
)
def test_each_address_counts_from_the_period_in_which_it_was_set(books, punctual, by_period, expected):
    rewards = books.enrol(address=ALICE)
    books.grant(credits=1)
    close_period(books)
    for addresses in by_period:
        books.grant(credits=1)
        for address in addresses:
            rewards.set_payout_address(address)
        books.clock.advance(minutes=10)
        if punctual:
            books.treasury.settle()
    books.treasury.settle()
    assert totals(books) == {address: credits * TOKEN for address, credits in expected.items()}


def test_an_address_that_changes_nothing_holds_up_no_later_period(books):
    rewards = books.enrol(address=ALICE)
    close_period(books)
    rewards.set_payout_address(BOB), rewards.set_payout_address(ALICE)
    assert close_period(books, 200) == 0
    books.grant(credits=1)
    assert (close_period(books), totals(books)) == (1, {ALICE: TOKEN})


def test_the_last_address_stands_though_the_clock_went_back_before_it_was_set(books, clock):
    clock.advance(minutes=20)
    rewards = books.enrol(address=ALICE)
    books.grant(credits=1)
    clock.advance(minutes=-20)
    rewards.set_payout_address(BOB)
    close_period(books, 3)
    assert totals(books) == {BOB: TOKEN}


def test_what_a_workspace_earned_outlives_it(books, admin):
    books.enrol("doomed", ALICE)
    books.grant("doomed", credits=5)
    admin.delete_workspace("doomed")
    close_period(books, 3)
    assert totals(books) == {ALICE: 5 * TOKEN}
    assert books.treasury.status().enrolled_workspaces == 0


def test_a_new_policy_leaves_settled_periods_alone(books, clock, monkeypatch):
    books.enrol(address=ALICE)
    books.grant(credits=2)
    close_period(books)
    monkeypatch.setenv("TEAMLORE_REWARD_MEMORY_RATE", "0.25")
    monkeypatch.setenv("TEAMLORE_REWARD_PERIOD_SECONDS", "3600")
    with books_of(clock) as later:
        later.grant(credits=2)
        assert (close_period(later, 6), close_period(later, 6)) == (0, 1)
        assert totals(later) == {ALICE: 5 * TOKEN // 2}


def test_settling_and_building_at_once_pay_nothing_twice(books, clock):
    books.enrol(address=ALICE)
    books.grant(credits=30)
    clock.advance(hours=2)

    def publisher(_):
        with books_of(clock) as own:
            return own.treasury.settle(), own.treasury.build()

    with ThreadPoolExecutor(4) as pool:
        counts, built = zip(*pool.map(publisher, range(4)), strict=True)
    assert (sum(counts), len(set(built))) == (9, 1)
    assert totals(books) == {ALICE: 30 * TOKEN}


def test_the_proof_is_of_the_served_root_even_one_whose_tree_was_dropped(books, refusal):
    books.enrol(address=ALICE), books.enrol("second", BOB)
    books.treasury.bind(31337, CAROL)
    built = []
    for _ in range(5):
        books.grant(credits=1), books.grant("second", credits=2)
        close_period(books)
        built.append(books.treasury.build())
    assert "No root is claimable" in refusal(books.treasury.proof, ALICE).message
    for distribution in (built[4], built[0]):
        books.treasury.serve(distribution)
        proof = books.treasury.proof(ALICE)
        assert (int(proof.total), proof.chain_id) == (distribution.number * TOKEN, 31337)
        assert root_of(ALICE, int(proof.total), [*map(parse_hash, proof.proof)]) == distribution.root
    assert refusal(books.treasury.proof, CAROL).code == "NOT_FOUND"
    assert refusal(books.treasury.proof, "alice").code == "VALIDATION"


def test_a_second_contract_is_refused_unless_it_is_meant(books, refusal):
    books.treasury.bind(1, ALICE), books.treasury.bind(1, ALICE)
    for other in ((2, ALICE), (1, BOB)):
        assert "pay everything again" in refusal(books.treasury.bind, *other).message
    books.treasury.bind(1, BOB, replace=True)
    assert books.treasury.status().contract.lower() == BOB


def test_published_inputs_hold_no_text_name_or_record_id(books):
    books.enrol("acme", ALICE)
    record_id = books.earn_credit("acme")
    close_period(books)
    [inputs] = line_of(books)
    assert not [
        word for word in ("password", "acme", "planner", "agt_", record_id) if word.encode() in inputs
    ]


def test_settings_are_in_whole_tokens(monkeypatch, home):
    assert policy_of(load_settings()) == Policy()
    home.mkdir()
    (home / "config.toml").write_text("reward_spend_rate = 0.5\nreward_carry_days = 0\n")
    monkeypatch.setenv("TEAMLORE_REWARD_MEMORY_DAILY", "144")
    assert policy_of(load_settings()) == Policy(
        spend_rate=5 * 10**11, carry_seconds=0, memory_daily=144 * TOKEN
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [("PERIOD_SECONDS", "7"), ("PERIOD_SECONDS", "10m"), ("CAP_BASIS_POINTS", "0"), ("SPEND_RATE", "1e3")],
)
def test_a_bad_setting_is_named(monkeypatch, refusal, name, value):
    monkeypatch.setenv(f"TEAMLORE_REWARD_{name}", value)
    error = refusal(policy_of, load_settings())
    assert (error.code, error.message[:16]) == ("VALIDATION", "TEAMLORE_REWARD_")
