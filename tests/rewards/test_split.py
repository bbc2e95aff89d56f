"""One period's arithmetic."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamlore_rewards import TOKEN, Policy, RewardsError, payouts
from teamlore_rewards.addresses import checksummed, parse_address
from teamlore_rewards.amounts import format_tokens, parse_tokens
from tests.rewards.strategies import ADDRESSES, policies, units

A, B = ADDRESSES[:2]
earned = st.dictionaries(st.sampled_from(ADDRESSES), units)


def test_a_pile_of_credits_dilutes_a_small_earner_no_further():
    for pile in (1_000, 10**9):
        paid = payouts({A: 5} | dict.fromkeys(ADDRESSES[1:5], pile), {})
        assert list(paid.values()) == [2777777777777777777] * 5


def test_the_defaults_pay_a_token_for_a_credit_and_for_a_dollar():
    assert payouts({A: 2, B: 0}, {A: 1_500_000}) == {A: 7 * TOKEN // 2}
    assert payouts({A: 10**6}, {B: 10**12}) == {A: 3472222222222222222, B: 17361111111111111111}


@given(policies, earned)
def test_it_is_the_published_formula_and_stays_under_the_ceiling_and_the_cap(policy, spend):
    ceiling = policy.spend_daily // (86_400 // policy.period_seconds)
    cap = ceiling * policy.cap_basis_points // 10_000
    claims = {address: min(micros * policy.spend_rate, cap) for address, micros in spend.items()}
    asked, paid = sum(claims.values()), payouts({}, spend, policy)
    for address, claim in claims.items():
        assert paid.get(address, 0) == (claim if asked <= ceiling else ceiling * claim // asked) <= cap
    assert sum(paid.values()) <= ceiling


@given(policies, earned, earned, units)
def test_more_usage_never_pays_less(policy, memory, spend, more):
    before = payouts(memory, spend, policy).get(A, 0)
    assert payouts(memory | {A: memory.get(A, 0) + more}, spend, policy).get(A, 0) >= before
    assert payouts(memory, spend | {A: spend.get(A, 0) + more}, policy).get(A, 0) >= before


@given(policies, earned, st.data())
def test_order_does_not_matter(policy, memory, data):
    shuffled = dict(data.draw(st.permutations(list(memory.items()))))
    assert list(payouts(shuffled, {}, policy).items()) == list(payouts(memory, {}, policy).items())


def test_spellings_of_an_address_share_one_cap():
    address = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"  # The first example of EIP-55.
    assert checksummed(address.lower()) == address
    paid = payouts({address: 3, address.lower(): 3, "0x" + address[2:].upper(): 3}, {})
    assert paid == {address.lower(): Policy().cap("memory")}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "0x",
        "0x" + "0" * 40,
        "a" * 40,
        A + "\n",
        A + "0",
        "0x" + "٣" * 40,
        None,
        "0x5aAeb6053f3E94C9b9A09f33669435E7Ef1BeAed",
    ],
)
def test_a_bad_address_is_refused(text):
    with pytest.raises(RewardsError):
        parse_address(text)


def test_a_private_key_that_is_given_as_an_address_is_not_repeated():
    with pytest.raises(RewardsError) as raised:
        parse_address("0x" + "7c" * 32)
    assert "7c7c" not in str(raised.value)


@pytest.mark.parametrize("count", [-1, 1.0, True, "1", 2**53])
def test_units_are_whole_numbers(count):
    with pytest.raises(RewardsError, match="whole number"):
        payouts({A: count}, {})


@pytest.mark.parametrize(
    "change",
    [{"period_seconds": 7}, {"period_seconds": 0}, {"cap_basis_points": 10_001}, {"spend_rate": 0.5}],
)
def test_a_bad_policy_is_refused(change):
    with pytest.raises(RewardsError):
        Policy(**change)


@given(st.integers(0, 10**36))
def test_amounts_are_read_as_they_are_written(amount):
    assert parse_tokens(format_tokens(amount).replace(",", "")) == amount


def test_an_amount_is_never_rounded_up_or_shown_as_nothing():
    assert [format_tokens(amount, 2) for amount in (0, 1, 2_000 * TOKEN - 1)] == ["0", "<0.01", "1,999.99"]
    for text in ("-1", "1e3", "1,5", "0." + "0" * 18 + "1", "", "NaN"):
        with pytest.raises(RewardsError):
            parse_tokens(text)
