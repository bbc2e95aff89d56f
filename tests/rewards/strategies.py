"""Policies and histories that often reach the cap and the ceiling."""

import itertools

from hypothesis import strategies as st

from teamlore_rewards import Policy
from teamlore_rewards.book import Book, Period

ADDRESSES = [f"0x{number:040x}" for number in range(1, 9)]
WORKSPACES = [f"wsp_{letter}" for letter in "abcdef"]
STEP = 600

units = st.integers(0, 12) | st.integers(0, 10**9)
_rates, _dailies = st.integers(0, 50) | st.just(10**18), st.integers(0, 30_000) | st.just(2 * 10**21)
_terms = {"memory_rate": _rates, "memory_daily": _dailies, "spend_rate": _rates, "spend_daily": _dailies}
_terms |= {"cap_basis_points": st.integers(1, 10_000), "carry_seconds": st.integers(0, 5 * STEP)}
policies = st.builds(Policy, **_terms, period_seconds=st.sampled_from([1, STEP, 86_400]))
ten_minute_policies = st.builds(Policy, **_terms)

_workspaces = st.sampled_from(WORKSPACES)
histories = st.lists(
    st.tuples(
        st.dictionaries(_workspaces, units),
        st.dictionaries(_workspaces, st.sampled_from(ADDRESSES[:3]), max_size=2),
    ),
    min_size=1,
    max_size=10,
)
"""For each period, micro-dollars by workspace, and new addresses."""


def periods_of(history, policy):
    tickets = (f"{number:032x}" for number in itertools.count())
    return [
        Period(
            number * STEP,
            policy,
            {"spend": {workspace: {next(tickets): micros} for workspace, micros in spend.items() if micros}},
            addresses,
        )
        for number, (spend, addresses) in enumerate(history, 1)
    ]


def settled(history, policy):
    """The book, and each period's accruals."""
    book = Book()
    return book, [book.settle(period) for period in periods_of(history, policy)]
