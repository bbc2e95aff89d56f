"""The contract's own tests pass, the wheel holds what its source compiles to, and it can be upgraded."""

import json
import os
import subprocess

import pytest

from tests.chains import CONTRACTS, foundry
from tests.services import ServiceMissingError


@pytest.fixture
def forge(missing):
    """Installed together with solc and OpenZeppelin."""
    try:
        return foundry("forge")
    except ServiceMissingError as error:
        missing(str(error))


@pytest.fixture
def compiler(forge):
    from contracts import compile

    return compile


def test_the_foundry_tests_pass(forge):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FOUNDRY_")}
    done = subprocess.run(
        [forge, "test", "--json"], cwd=CONTRACTS, env=environment, capture_output=True, text=True
    )

    assert done.stdout.startswith("{"), done.stdout + done.stderr
    suites = json.loads(done.stdout)
    results = {name: result for suite in suites.values() for name, result in suite["test_results"].items()}
    assert {name: each["reason"] for name, each in results.items() if each["status"] != "Success"} == {}
    assert done.returncode == 0
    assert {kind for each in results.values() for kind in each["kind"]} == {"Unit", "Fuzz", "Invariant"}
    assert len(suites) == len(list(CONTRACTS.glob("test/*.t.sol")))


def test_the_shipped_artifacts_match_the_source(compiler):
    shipped = {path.name: path.read_text("utf-8") for path in compiler.ARTIFACTS.iterdir()}

    differing = [name for name, text in compiler.artifacts().items() if shipped.pop(name, None) != text]

    assert differing + list(shipped) == [], "run: make contracts"


def test_the_contract_is_a_safe_upgrade_from_the_recorded_layout(compiler):
    upgrade = compiler.as_an_upgrade(compiler.sources(["src/TeamloreRewards.sol"]))

    assert upgrade["problems"] == []
    recorded = json.loads((CONTRACTS / "storage-layout.json").read_text("utf-8"))
    assert len(upgrade["layout"]["storage"]) == len(recorded["storage"]), "run: make contracts"


def test_an_unsafe_upgrade_is_reported(compiler):
    texts = compiler.sources(["src/TeamloreRewards.sol"])
    texts["src/TeamloreRewards.sol"] = texts["src/TeamloreRewards.sol"].replace(
        "    IERC20 public token;", "    uint256 public wedge = 1;\n    IERC20 public token;"
    )

    implementation, storage = compiler.as_an_upgrade(texts)["problems"]

    assert "`wedge` is assigned an initial value" in implementation
    assert "Inserted `wedge`" in storage


def test_a_repeat_claim_among_131072_leaves_costs_at_most_80000_gas(forge):
    from benchmarks.claim_gas import claim_gas

    repeats = [gas for case, gas in claim_gas(17).items() if case.startswith("Repeat")]

    assert len(repeats) == 4
    assert max(repeats) <= 80_000
