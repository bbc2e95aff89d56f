"""Published inputs, and what recomputing them catches."""

import json
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from teamlore_rewards import TOKEN, MerkleTree, Policy, RewardsError, recompute
from teamlore_rewards.book import Period
from teamlore_rewards.inputs import Inputs, Link, inputs_hash
from teamlore_rewards.replay import Replay
from tests.rewards.strategies import ADDRESSES, histories, periods_of, settled, ten_minute_policies

A, B = ADDRESSES[:2]
TICKET, OTHER_TICKET = "1" * 32, "2" * 32
PERIOD = Period(600, Policy(), {"memory": {"wsp_a": {TICKET: 1}}}, {"wsp_a": A})
FIRST = Inputs(None, [PERIOD], MerkleTree({A: TOKEN}).root, TOKEN)
LINK = Link(FIRST.root, inputs_hash(FIRST.encode()))


def second(totals, *, start=1_200, ticket=OTHER_TICKET, units=1, workspace="wsp_b", previous=LINK):
    period = Period(start, Policy(), {"memory": {workspace: {ticket: units}}}, {workspace: B})
    return Inputs(previous, [period], MerkleTree(totals).root, sum(totals.values()))


def test_the_bytes_of_the_format_never_change():
    assert FIRST.encode() == (
        b'{"format":"teamlore.rewards.v1","periods":[{"addresses":{"wsp_a":'
        b'"0x0000000000000000000000000000000000000001"},"memory":{"wsp_a":{"11111111111111111111111111111111":1}},'
        b'"policy":{"capBasisPoints":2500,"carrySeconds":604800,"memoryDaily":"2000000000000000000000",'
        b'"memoryRate":"1000000000000000000","periodSeconds":600,"spendDaily":"10000000000000000000000",'
        b'"spendRate":"1000000000000"},"start":600}],"previous":null,'
        b'"root":"0x' + FIRST.root.hex().encode() + b'","total":"1000000000000000000"}'
    )


@given(ten_minute_policies, histories)
def test_any_history_is_recomputed_from_its_inputs(policy, history):
    book, accruals = settled(history, policy)
    assume(book.totals)
    inputs = Inputs(
        None, periods_of(history, policy), MerkleTree(book.totals).root, sum(book.totals.values())
    )
    replayed = Replay().apply(inputs.encode())
    assert (replayed.tree.totals(), list(replayed.accruals.values())) == (book.totals, accruals)


def test_a_root_follows_from_the_one_before():
    line = [FIRST.encode(), second({A: TOKEN, B: TOKEN}).encode()]
    assert recompute(line).totals() == {A: TOKEN, B: TOKEN}
    for broken in ([], line[1:]):
        with pytest.raises(RewardsError):
            recompute(broken)


@pytest.mark.parametrize(
    ("false", "cause"),
    [
        (second({B: 2 * TOKEN}), "give the root"),
        (second({A: TOKEN * 8 // 10, B: TOKEN * 12 // 10}), "give the root"),
        (replace(second({A: TOKEN, B: TOKEN}), total=3 * TOKEN), "give a total"),
        (second({B: TOKEN}, previous=None), "do not follow"),
        (second({A: TOKEN, B: TOKEN}, previous=Link(LINK.root, bytes(32))), "do not follow"),
        (second({A: TOKEN, B: TOKEN}, ticket=TICKET), "paid twice"),
        (second({A: TOKEN, B: TOKEN}, start=600), "settled already"),
        (second({A: TOKEN, B: 3 * TOKEN}, units=3), "from 1 to 1"),
        (second({A: TOKEN, B: TOKEN}, workspace=A), "not a workspace"),
        (second({A: TOKEN, B: TOKEN}, ticket="A" * 32), "hexadecimal"),
    ],
)
def test_a_false_root_is_caught(false, cause):
    replay = Replay()
    replay.apply(FIRST.encode())
    with pytest.raises(RewardsError, match=cause):
        replay.apply(false.encode())


@pytest.mark.parametrize(
    "data",
    [
        *(b"", b"null", b"[]", b"\xff", b"[" * 100_000, FIRST.encode()[:-1], FIRST.encode() + b"\n"),
        FIRST.encode().replace(b".v1", b".v2"),
        FIRST.encode().replace(b'"previous"', b'"note":1,"previous"'),
        FIRST.encode().replace(b'"start":600', b'"start":0,"start":600'),
        FIRST.encode().replace(b'"total":"1', b'"total":"+1'),
    ],
    ids=lambda data: str(len(data)),
)
def test_only_the_canonical_form_is_read(data):
    with pytest.raises(RewardsError):
        Inputs.decode(data)


def places(form):
    for key in form if isinstance(form, dict) else range(len(form)) if isinstance(form, list) else ():
        yield form, key
        yield from places(form[key])


@given(st.data(), st.sampled_from([None, True, -1, 1.5, 10**400, "", "x", [], ["wsp_a"], {}, {"wsp_a": []}]))
def test_inputs_with_any_part_spoilt_raise_our_error_and_no_other(data, spoilt):
    form = json.loads(second({A: TOKEN, B: TOKEN}).encode())
    parent, key = data.draw(st.sampled_from(list(places(form))))
    parent[key] = spoilt
    replay = Replay()
    replay.apply(FIRST.encode())
    with pytest.raises(RewardsError):
        replay.apply(json.dumps(form, sort_keys=True, separators=(",", ":")).encode())
