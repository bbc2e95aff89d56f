"""Machines that write, push and pull in any order have no finding. AUDIT_SEEDS makes a longer run."""

import os
from contextlib import ExitStack, closing

import pytest

from tests.snapshots.machines import PASSPHRASE, Machine, sync
from tests.snapshots.test_convergence import Team, export  # noqa: F401 (a fixture)


@pytest.fixture
def new_machine(clock, tmp_path):
    with ExitStack() as made:
        yield lambda name="other": made.enter_context(closing(Machine(clock, home=tmp_path / name)))


# From 1, since the machines of seed 0 neither import nor differ in their clocks.
@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("AUDIT_SEEDS", "1"))))
def test_what_was_pulled_has_no_finding(seed, clock, tmp_path, trail_of, monkeypatch, new_machine, export):  # noqa: F811
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    homes, folder = [tmp_path / name for name in ("laptop", "desktop", "new")], str(tmp_path / "snapshots")
    laptop, desktop, new = (new_machine(home.name) for home in homes)
    address = laptop.snapshots.init(folder).address
    laptop.snapshots.push()
    desktop.snapshots.restore(folder, address)

    team, trails = Team(seed, [laptop, desktop], clock, export), [trail_of(home=home) for home in homes[:2]]
    for step in range(100):
        team.step()
        if step % 20 == 19:
            for trail in trails:
                trail.checkpoint()
                assert trail.verify().findings == []
    sync(laptop, desktop)
    new.snapshots.restore(folder, address)
    assert [trail_of(home=home).verify().findings for home in homes] == [[], [], []]
