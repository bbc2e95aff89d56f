"""`teamlore rewards simulate`."""

import json

import pytest

from teamlore.contract.limits import REQUEST_BYTES
from teamlore_rewards import TOKEN, MerkleTree
from teamlore_rewards.addresses import checksummed
from tests.ledger.earning import ALICE, BOB

SECRET = "0x" + "5e" * 32


@pytest.fixture
def simulate(rewards, tmp_path):
    def on(content, *options, **settings):
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / "period.json").write_bytes(text.encode() if isinstance(text, str) else text)
        return rewards("simulate", tmp_path / "period.json", *options, **settings)

    return on


def test_five_credits_beside_four_large_earners(simulate, home):
    large = {f"0x{digit * 40}": 1000 for digit in "1234"}

    result = simulate({"memory": {ALICE: 5, **large}}, "--json").json

    paid = dict.fromkeys([checksummed(ALICE), *large], 2777777777777777777)
    assert result == {
        "payouts": {address: str(amount) for address, amount in paid.items()},
        "root": f"0x{MerkleTree(paid).root.hex()}",
    }
    assert not home.exists()


def test_people_read_whole_tokens_of_both_layers(simulate):
    out = simulate({"memory": {ALICE: 2}, "spend": {ALICE: 250_000, BOB: "1"}}).out

    assert f"{checksummed(ALICE)}  2.25 tokens\n{checksummed(BOB)}  0.000001 tokens\n" in out
    assert "Total: 2.250001 tokens" in out


def test_the_configured_policy_applies(simulate):
    policy = {"TEAMLORE_REWARD_MEMORY_RATE": "0.5", "TEAMLORE_REWARD_MEMORY_DAILY": "144000"}

    result = simulate({"memory": {ALICE: 100}}, "--json", env=policy).json

    assert result["payouts"] == {checksummed(ALICE): str(50 * TOKEN)}


@pytest.mark.parametrize("period", [{}, {"memory": {}, "spend": None}, {"spend": {ALICE: 0}}], ids=str)
def test_there_is_no_root_when_nobody_is_paid(simulate, period):
    assert simulate(period, "--json").json == {"payouts": {}, "root": None}
    assert "Nobody is paid" in simulate(period).out


def test_spellings_and_repeated_keys_are_summed(simulate):
    spelled = f'"{ALICE}": 1.0, "{ALICE}": "020", "{checksummed(ALICE)}": 300, "0x{"A" * 40}": 4000'

    result = simulate(f'{{"spend": {{{spelled}}}, "spend": {{"{ALICE}": 50000}}}}', "--json").json

    assert result["payouts"] == {checksummed(ALICE): str(54_321 * 10**12)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_file_from_windows_is_read(simulate, encoding):
    text = json.dumps({"memory": {ALICE: 2}}, indent=2).replace("\n", "\r\n")

    assert simulate(text.encode(encoding), "--json").json["payouts"] == {checksummed(ALICE): str(2 * TOKEN)}


def test_standard_input_is_read(rewards):
    result = rewards("simulate", "-", "--json", stdin=json.dumps({"memory": {ALICE: 1}})).json

    assert result["payouts"] == {checksummed(ALICE): str(TOKEN)}


@pytest.mark.parametrize(
    "count",
    [
        *("1.5", "1.000", "1e3", "-1", "true", "null", "NaN", "Infinity", "[1]", "{}"),
        *(str(2**53), "9" * 5000),
        *('"1.5"', '"-1"', '"1,000"', '"1_000"', '""', '"٣"', f'"{SECRET}"', f'{2**52}, "{BOB}": {2**52}'),
    ],
    ids=lambda count: count[:20],
)
def test_a_bad_count_is_refused_by_its_place(simulate, count):
    refused = simulate(f'{{"spend": {{\n"{ALICE}": 1,\n"{BOB}": {count}}}}}', code=1)

    assert f'period.json, line 3: the "spend" of {checksummed(BOB)} must be a whole number' in refused.err
    assert SECRET[:20] not in refused.err


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ('{"memory":\n{"0x12": 1}}', 'line 2: a key in "memory" is not an address'),
        (f'{{"memory": {{"{SECRET}": 1}}}}', "40 hexadecimal digits"),
        (f'{{"memory": {{"0xA{"a" * 39}": 1}}}}', "checksum"),
        (f'{{"memory": {{"0x{"0" * 40}": 1}}}}', "zero address"),
        ('{"memory": {},\n"Spend": {}}', "line 2: unknown key 'Spend'"),
        (f'{{"{SECRET}": 1}}', "line 1: unknown key."),
        ('{"memory": []}', '"memory" must be an object'),
        ("[]", "expected one JSON object"),
        ("", "expected one JSON object"),
        ("{}\n{}", "line 2: more follows"),
        (f'{{"memory": {{"{ALICE}": 1', "ends in the middle"),
        (f'{{"memory": {{"{ALICE}": 1 000}}}}', "expected ',' or '}'"),
        ("{\n'memory': {}}", "line 2: not valid JSON"),
        (b'{"memory": \xff}', "byte 12: this is not UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_by_its_place(simulate, content, named):
    error = simulate(content, "--json", code=1).json["error"]

    assert error["code"] == "VALIDATION"
    assert "period.json, " in error["message"]
    assert named in error["message"]
    assert SECRET[:20] not in str(error)


def test_a_deeply_nested_file_is_refused(cli, tmp_path):
    (tmp_path / "deep.json").write_text('{"memory":\n' + "[" * 1_000_000)

    refused = cli("rewards", "simulate", "deep.json", code=1)

    assert refused.err.startswith("TOO_LARGE: deep.json, line 2: the JSON is nested")


def test_a_huge_or_missing_file_is_refused(rewards, tmp_path):
    with (tmp_path / "huge.json").open("wb") as huge:
        huge.truncate(100 * REQUEST_BYTES)

    assert rewards("simulate", huge.name, code=1).err.startswith(f"TOO_LARGE: {huge.name}")
    assert "absent.json: it cannot be read" in rewards("simulate", tmp_path / "absent.json", code=1).err
