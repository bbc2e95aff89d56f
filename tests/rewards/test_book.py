"""Many periods: carrying forward, addresses, and cumulative totals."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlore_rewards import TOKEN, Policy, RewardsError, payouts
from teamlore_rewards.book import Book, Period
from tests.rewards.strategies import (
    ADDRESSES,
    STEP,
    WORKSPACES,
    histories,
    periods_of,
    settled,
    ten_minute_policies,
    units,
)

A, B = ADDRESSES[:2]
ONE, TWO = WORKSPACES[:2]
DOLLAR, CAP = 1_000_000, Policy().cap("spend")


@given(ten_minute_policies, histories)
def test_totals_never_fall_and_no_period_passes_its_ceiling_or_its_cap(policy, history):
    book, paid_in_all, worth = Book(), 0, 0
    for period in periods_of(history, policy):
        before, by_earner = dict(book.totals), Counter()
        for accrual in book.settle(period):
            by_earner[accrual.address or accrual.workspace] += accrual.paid
            worth += accrual.units * policy.spend_rate
        paid_in_all += by_earner.total()
        assert by_earner.total() <= policy.ceiling("spend")
        assert all(paid <= policy.cap("spend") for paid in by_earner.values())
        assert all(book.totals[address] >= total for address, total in before.items())
        held = sum(standing.held for standing in book.standings.values())
        carried = sum(lot.worth for s in book.standings.values() for lot in s.carried.get("spend", ()))
        assert sum(book.totals.values()) + held == paid_in_all <= worth - carried


@given(ten_minute_policies, histories, st.data(), units)
def test_with_others_unchanged_more_usage_never_pays_less_in_any_period(policy, history, data, more):
    # Workspaces that share an address are one earner, so this one keeps to itself.
    history = [(spend, {w: a for w, a in addresses.items() if w != ONE}) for spend, addresses in history]
    when = data.draw(st.integers(0, len(history) - 1))
    spend, addresses = history[when]
    busier = [*history[:when], (spend | {ONE: spend.get(ONE, 0) + more}, addresses), *history[when + 1 :]]
    for less, plenty in zip(settled(history, policy)[1], settled(busier, policy)[1], strict=True):
        assert sum(a.paid for a in plenty if a.workspace == ONE) >= sum(
            a.paid for a in less if a.workspace == ONE
        )


@given(ten_minute_policies, histories)
def test_order_within_a_period_does_not_matter(policy, history):
    backwards = [tuple(dict(reversed(part.items())) for part in period) for period in history]
    (book, accruals), (other, other_accruals) = settled(history, policy), settled(backwards, policy)
    assert (book.totals, book.standings, accruals) == (other.totals, other.standings, other_accruals)


@given(ten_minute_policies, st.lists(units, min_size=6, max_size=6))
def test_a_first_period_pays_what_a_simulation_says(policy, spend):
    book, _ = settled(
        [(dict(zip(WORKSPACES, spend, strict=True)), dict(zip(WORKSPACES, ADDRESSES, strict=False)))], policy
    )
    assert book.totals == payouts({}, dict(zip(ADDRESSES, spend, strict=False)), policy)


def test_a_burst_is_paid_whole_over_the_periods_that_follow():
    book, accruals = settled([({ONE: 40 * DOLLAR}, {ONE: A})] + [({}, {})] * 3, Policy())
    assert [[accrual.paid for accrual in found] for found in accruals] == [
        [CAP],
        [CAP],
        [40 * TOKEN - 2 * CAP],
        [],
    ]
    assert book.totals == {A: 40 * TOKEN}
    assert not book.is_carrying


def test_units_are_carried_for_seven_days_and_no_longer():
    book, _ = settled([({ONE: 10**6 * DOLLAR}, {ONE: A})] + [({}, {})] * 1_100, Policy())
    assert book.totals == {A: (1 + 7 * 144) * CAP}


def test_a_lot_is_dropped_with_the_last_period_that_it_counts_in():
    book, _ = settled([({ONE: 100 * DOLLAR}, {ONE: A}), ({}, {})], Policy(carry_seconds=STEP))
    assert (book.totals, book.is_carrying) == ({A: 2 * CAP}, False)


def test_a_shorter_carry_ends_the_lots_that_are_older():
    book, _ = settled([({ONE: 100 * DOLLAR}, {ONE: A})], Policy())
    book.settle(Period(2 * STEP, Policy(carry_seconds=0)))
    assert (book.totals, book.is_carrying) == ({A: CAP}, False)


def test_the_oldest_units_are_used_first_so_that_fewest_expire():
    policy = Policy(spend_rate=1, spend_daily=144 * 10, cap_basis_points=10_000, carry_seconds=STEP)
    book, _ = settled([({ONE: 20}, {ONE: A}), ({ONE: 10}, {}), ({}, {})], policy)
    assert book.totals == {A: 30}


def test_what_dilution_took_is_not_carried():
    book, _ = settled([(dict.fromkeys(WORKSPACES, 17 * DOLLAR), {})], Policy())
    assert {standing.held for standing in book.standings.values()} == {Policy().ceiling("spend") // 6}
    assert not book.is_carrying


def test_what_accrued_without_an_address_goes_to_the_first_and_stays_there():
    history = [({ONE: DOLLAR}, {}), ({ONE: DOLLAR}, {ONE: A}), ({ONE: 4 * DOLLAR}, {ONE: B})]
    assert settled(history[:1], Policy())[0].totals == {}
    assert settled(history, Policy())[0].totals == {A: 2 * TOKEN, B: 4 * TOKEN}


def test_workspaces_with_one_address_share_one_cap():
    book, [accruals] = settled([({ONE: 10 * DOLLAR, TWO: 10 * DOLLAR}, {ONE: A, TWO: A})], Policy())
    assert book.totals == {A: CAP}
    assert sum(accrual.paid for accrual in accruals) == CAP


def test_a_shared_address_uses_the_oldest_lot_first_whichever_workspace_has_it():
    _, accruals = settled([({TWO: 100 * DOLLAR}, {ONE: A, TWO: A}), ({ONE: DOLLAR}, {})], Policy())
    assert {accrual.workspace: accrual.paid for accrual in accruals[1]} == {ONE: 0, TWO: CAP}


def test_a_shared_address_loses_no_base_unit_when_its_diluted_pay_is_shared_out():
    policy = Policy(spend_rate=1, spend_daily=144 * 10, cap_basis_points=10_000)
    book, [accruals] = settled([({ONE: 3, TWO: 7, WORKSPACES[2]: 10}, {ONE: A, TWO: A})], policy)
    assert (book.totals, [accrual.paid for accrual in accruals]) == ({A: 5}, [1, 4, 5])


def test_changing_address_each_period_draws_no_second_cap():
    book, _ = settled([({ONE: 1_000 * DOLLAR}, {ONE: address}) for address in ADDRESSES], Policy())
    assert book.totals == dict.fromkeys(ADDRESSES, CAP)


def test_carried_units_keep_their_rate_and_cross_a_change_of_the_period():
    book, _ = settled([({ONE: 40 * DOLLAR}, {ONE: A})], Policy())
    book.settle(Period(3_600, replace(Policy(), period_seconds=3_600, spend_rate=1)))
    assert book.totals == {A: 40 * TOKEN}


@pytest.mark.parametrize(
    ("start", "cause"), [(STEP, "settled already"), (2 * STEP + 1, "not aligned"), (3 * STEP, "left out")]
)
def test_a_period_out_of_turn_is_refused(start, cause):
    book, _ = settled([({ONE: 40 * DOLLAR}, {ONE: A})], Policy())
    with pytest.raises(RewardsError, match=cause):
        book.settle(Period(start, Policy()))
    assert book.totals == {A: CAP}
