"""The benchmark's 32 agents, briefly. It checks their answers, and not how soon those come."""

import asyncio
from contextlib import closing

import pytest

from benchmarks import crowd
from benchmarks.datasets import write_dataset
from benchmarks.datasets_team import team_datasets
from benchmarks.workload import Store, Workload
from teamlore.settings import load_settings
from tests.serving import Serving


@pytest.fixture
def workload(tmp_path, monkeypatch):
    monkeypatch.setattr(crowd, "_WARM_UP", 0)
    write_dataset(team_datasets()[0], tmp_path / "sets")
    return Workload(tmp_path / "sets")


def test_every_call_of_a_crowd_is_answered_and_every_add_is_stored(backend, home, workload, person):
    runs = crowd.crowd(Store(home, load_settings().store_url), workload, seconds=1)

    assert {name: run.errors for name, run in runs.items()} == {"HTTP API": {}, "Remote MCP": {}}
    assert person.inspect().total == sum(len(run.milliseconds["add"]) for run in runs.values()) > 0
    assert all(len(run.milliseconds["recall"]) > len(run.milliseconds["add"]) for run in runs.values())


def test_a_refusal_counts_as_an_error_in_either_way(admin, workload):
    reader = admin.create_agent("reader", role="reader").key
    with closing(Serving()) as serving:
        for way in crowd.WAYS.values():
            run = asyncio.run(crowd._run(serving, [reader, "teamlore_sk_0"], workload, way, 0.5))

            assert set(run.errors) == {"ACCESS_DENIED", "UNAUTHENTICATED"}
            assert run.milliseconds["add"] == []
