"""While one workspace on PostgreSQL is held, as by a long import."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from teamlore import Admin, Memory
from teamlore.access.keys import key_hash
from tests.serving import PASSWORD

BUSY = "/api/workspaces/busy"


@pytest.fixture
def url(on_postgres):
    return on_postgres


@pytest.fixture
def busy(url):
    with Admin(workspace="busy") as admin:
        admin.create_person("boss@example.com", password=PASSWORD)
        yield admin


@contextmanager
def held(url):
    with psycopg.connect(url) as connection:
        connection.execute("SELECT FROM workspaces WHERE name = 'busy' FOR UPDATE")
        yield connection


def until_one_waits(postgres):
    deadline = time.monotonic() + 60
    while not postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ("UPDATE members SET revoked_at = 1 WHERE name = 'agent'", 403),
        ("UPDATE members SET role = 'reader' WHERE name = 'agent'", 403),
        (f"UPDATE members SET key_hash = '\\x{key_hash('new').hex()}' WHERE name = 'agent'", 401),
        ("UPDATE members SET role = NULL WHERE name = 'boss@example.com'", 404),
        ("DELETE FROM sessions", 401),
    ],
    ids=["revoked", "demoted", "rotated", "removed", "signed out"],
)
def test_a_write_that_queued_behind_the_end_of_its_access_is_refused(
    url, busy, serve, postgres, change, status
):
    key, api = busy.create_agent("agent").key, serve()
    client = api.client(key) if "'agent'" in change else api.sign_in("boss@example.com")

    with ThreadPoolExecutor(1) as pool, held(url) as first:
        queued = pool.submit(client.post, f"{BUSY}/memory/add", json={"text": "Too late"})
        until_one_waits(postgres)
        first.execute(change)

    assert queued.result().status_code == status
    with Memory(workspace="busy") as memory:
        assert memory.inspect().total == 0


def test_its_waiting_writers_hold_up_no_read_no_other_workspace_no_sign_in_and_not_health(
    url, busy, key, serve, postgres
):
    api = serve()
    writer, boss = api.client(busy.create_agent("agent").key), api.sign_in("boss@example.com")

    with ThreadPoolExecutor(61) as pool, held(url):
        queued = [pool.submit(boss.post, f"{BUSY}/people", json={"email": "new@example.com"})]
        until_one_waits(postgres)
        queued += [pool.submit(writer.post, f"{BUSY}/memory/add", json={"text": f"{n}"}) for n in range(60)]
        time.sleep(1)
        answers = [
            writer.post(f"{BUSY}/memory/recall"),
            api.client(key).post("/api/workspaces/-/memory/add", json={"text": "Elsewhere"}),
            api.client().get("/api/health"),
            api.sign_in("boss@example.com").get("/api/auth/me"),
        ]
        assert not any(request.done() for request in queued)

    assert [answer.status_code for answer in answers] == [200] * 4
    assert {request.result().status_code for request in queued} == {200}


def test_health_fails_when_postgresql_hangs(own_postgres, monkeypatch, serve):
    monkeypatch.setenv("TEAMLORE_DATABASE_URL", own_postgres.new_database())
    client, pid = serve().client(), own_postgres.process.pid
    assert client.head("/api/health", headers={"Host": "any.example"}).status_code == 200
    cluster = [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]

    try:
        for process in cluster:
            os.kill(process, signal.SIGSTOP)
        assert client.get("/api/health").status_code == 503
    finally:
        for process in cluster:
            os.kill(process, signal.SIGCONT)
    assert client.get("/api/health").status_code == 200
