"""The short form of the campaign, as its command runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from faults.campaign import SCENARIOS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the campaign needs Linux")

# What a scenario must have done, or its having no finding would say nothing.
LEAST = {
    "writers": {"kills in progress": 3, "stores checked": 6},
    "migrations": {"kills in progress": 1, "stores checked": 1},
    "imports": {"kills in progress": 1, "stores checked": 2},
    "pushes": {"kills in progress": 1, "stores checked": 2},
    "publisher": {"kills in progress": 1, "ledgers checked": 2},
    "full-disk": {"refusals read": 6},
    "read-only": {"refusals read": 2},
    "damage": {"stores damaged": 3, "damage that the doctor found": 2},
    "restarts": {"PostgreSQL crashes": 1, "Redis restarts": 2},
    "clocks": {"clock jumps": 10},
    "limits": {"edges tried": 28},
}

# From its tenth write on, a process of the SDK confirms each and stores none.
DROPS_WRITES = """
import itertools, teamlore
call, numbers = teamlore.Memory.call, itertools.count(1)
def pretend(memory, operation, arguments):
    return call(memory, operation, arguments) if next(numbers) < 10 else {"done": True}
teamlore.Memory.call = pretend
"""


def campaign(*arguments, env=None):
    command = [sys.executable, "-m", "faults", "--size", "short", "--json", *arguments]
    root, variables = Path(__file__).parents[2], {**os.environ, **(env or {})}
    done = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True)
    assert done.stderr == ""
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def test_the_short_campaign_finds_nothing(missing):
    code, outcomes = campaign()

    assert [outcome["name"] for outcome in outcomes] == list(SCENARIOS)
    assert [finding for outcome in outcomes for finding in outcome["findings"]] == []
    if lacking := [outcome["missing"] for outcome in outcomes if outcome["missing"]]:
        missing(lacking[0])
    for outcome in outcomes:
        for what, least in LEAST[outcome["name"]].items():
            assert outcome["counts"][what] >= least, outcome
    assert code == 0


def test_it_fails_a_product_that_confirms_writes_and_drops_them(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(DROPS_WRITES)
    path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])

    code, [outcome] = campaign("--only", "read-only", env={"PYTHONPATH": path})

    assert code == 1
    assert any(": lost: " in finding or ": not forgotten: " in finding for finding in outcome["findings"])
