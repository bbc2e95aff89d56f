"""Two servers on one PostgreSQL, with 32 agents."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore import Admin, Memory

AGENTS, FACTS = 32, 4
MEMORY = "/api/workspaces/-/memory"


@pytest.fixture
def team(own_postgres, monkeypatch, serve):
    """Both replicas start together on a blank database."""
    monkeypatch.setenv("TEAMLORE_DATABASE_URL", own_postgres.new_database(migrated=False))
    with ThreadPoolExecutor(2) as pool:
        replicas = list(pool.map(lambda _: serve(), range(2)))
    with Admin() as admin:
        return replicas, [admin.create_agent(f"agent-{n}").key for n in range(AGENTS)]


def stored():
    with Memory() as memory:
        return {record.record_id: record.text for record in memory.export().records}


def test_no_write_is_lost_and_each_disputed_fact_has_one_conflict(team):
    replicas, keys = team
    together = threading.Barrier(AGENTS)

    def work(n):
        here, there = (Memory(api_url=replicas[(n + turn) % 2].url, api_key=keys[n]) for turn in (0, 1))
        written = {}
        with here, there:
            for fact in range(FACTS):
                together.wait(120)
                text = f"Agent {n} says {fact} is {n % 3}."
                written[here.add(text, fact_key=f"fact.{fact}", fact_value=str(n % 3)).record_id] = text
            agreed = f"Agent {n} agrees, marker{n}x."
            added = here.add(agreed, fact_key="agreed", fact_value="yes", idempotency_key="once")
            again = there.add(agreed, fact_key="agreed", fact_value="yes", idempotency_key="once")
            assert (again.record_id, again.replayed) == (added.record_id, True)
            assert there.recall(f"marker{n}x").items[0].text == agreed
        return written | {added.record_id: agreed}

    with ThreadPoolExecutor(AGENTS) as pool:
        confirmed = {id: text for written in pool.map(work, range(AGENTS)) for id, text in written.items()}

    assert len(confirmed) == AGENTS * (FACTS + 1)
    assert stored() == confirmed
    with Memory() as memory:
        conflicts = memory.export().conflicts
    assert sorted((c.fact_key, c.status, len(c.sides)) for c in conflicts) == [
        (f"fact.{fact}", "open", AGENTS) for fact in range(FACTS)
    ]
    for replica in replicas:
        assert {line["status"] for line in replica.log if "status" in line} == {200}


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_under_load_gives_clean_errors_and_then_heals(team, own_postgres, mode):
    replicas, keys = team
    clients = [replicas[n % 2].client(key) for n, key in enumerate(keys)]
    answers, confirmed, enough = [Counter() for _ in keys], {}, threading.Event()

    def work(n):
        for turn in itertools.count():
            text = f"Agent {n}, turn {turn}."
            for route, body in (("add", {"text": text, "idempotencyKey": text}), ("recall", {"query": text})):
                # Plain HTTP, so that no retry hides an answer.
                while (response := clients[n].post(f"{MEMORY}/{route}", json=body)).status_code != 200:
                    answers[n][response.status_code, response.json()["error"]["code"]] += 1
                    assert own_postgres.password not in response.text
                    assert not enough.wait(0.2)
                answers[n]["done"] += 1
                if route == "add":
                    confirmed[response.json()["recordId"]] = text
            if enough.is_set():
                return

    def until_every_agent_hears(answer):
        before, deadline = [heard[answer] for heard in answers], time.monotonic() + 120
        while any(heard[answer] < count + 2 for heard, count in zip(answers, before, strict=True)):
            assert time.monotonic() < deadline, answers
            time.sleep(0.05)

    with ThreadPoolExecutor(AGENTS) as pool:
        working = [pool.submit(work, n) for n in range(AGENTS)]
        try:
            until_every_agent_hears("done")
            own_postgres.stop(mode)
            until_every_agent_hears((503, "UNAVAILABLE"))
            assert [replica.client().get("/api/health").status_code for replica in replicas] == [503, 503]
            own_postgres.start()
            until_every_agent_hears("done")
        finally:
            enough.set()
    for agent in working:
        agent.result()

    assert set(sum(answers, Counter())) == {"done", (503, "UNAVAILABLE")}
    assert stored() == confirmed
    for replica in replicas:
        assert replica.client().get("/api/health").status_code == 200
        assert [line for line in replica.log if "exceptions" in line] == []
        assert own_postgres.password not in replica.stderr
