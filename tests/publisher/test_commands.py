"""`teamlore publisher`, as real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import redis
from eth_account import Account

from teamlore.settings import load_settings
from teamlore_publisher import tasks
from teamlore_publisher.rounds import Publisher, interval
from teamlore_rewards import TOKEN
from tests import forking
from tests.chains import private_key
from tests.ledger.earning import ALICE, books_of

QUEUE = "teamlore.publisher"


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def start(tmp_path):
    """`start("run")` is that command's process, in an empty folder, with periods of a second."""
    started = []
    (tmp_path / "empty").mkdir()

    def command(*arguments, **env):
        started.append(
            forking.popen(
                [sys.executable, "-m", "teamlore_cli", "publisher", *arguments, "--json"],
                env={**os.environ, "TEAMLORE_REWARD_PERIOD_SECONDS": "1", **env},
                cwd=tmp_path / "empty",
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield command
    for process in started:
        process.kill()
        process.communicate()


def stop(process, how=signal.SIGTERM):
    """Its one JSON document, and its log."""
    process.send_signal(how)
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return json.loads(out), err


def test_with_no_contract_it_settles_and_imports_no_chain_package(world_of, cli):
    with books_of(lambda: datetime.now(UTC) - timedelta(hours=1)) as books:
        books.grant(credits=1)
        done = cli("publisher", "run", "--once", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert (done.json["state"], books.treasury.status().total) == ("noContract", str(TOKEN))
        assert books.treasury.line() == []
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "teamlore_publisher.rounds" in imported
    assert not [name for name in imported if name.startswith(("web3", "eth_", "celery", "kombu"))]


def test_once_takes_the_key_from_a_keystore_and_exits_with_1_if_a_person_is_needed(world, cli, tmp_path):
    keystore = tmp_path / "publisher.json"
    keystore.write_text(json.dumps(Account.encrypt(private_key("publisher"), "sesame", iterations=2)))
    env = world.deployed.env() | {"TEAMLORE_KEYSTORE": str(keystore), "TEAMLORE_KEYSTORE_PASSWORD": "sesame"}
    world.earn(), world.send(world.contract.take(world.state.balance))
    done = cli("publisher", "run", "--once", "--debug", env=env, code=1)
    assert done.out.endswith("teamlore rewards fund 3\n")
    assert not [secret for secret in ("sesame", private_key("publisher")[2:]) if secret in done.err]


def test_run_goes_on_until_it_is_stopped(start):
    with books_of() as books:
        books.enrol(address=ALICE)
        processes = {how: start("run") for how in (signal.SIGTERM, signal.SIGINT)}
        for process in processes.values():
            assert any("No contract is set" in line for line in process.stderr)
        books.grant(credits=1)
        until(lambda: books.treasury.status().total != "0")
    for how, process in processes.items():
        report, log = stop(process, how)
        assert (report["state"], "No contract is set" in log) == ("noContract", False)


def test_a_round_that_the_store_fails_is_logged_and_the_next_goes_on(own_postgres, caplog):
    with books_of(url=own_postgres.new_database()) as books:
        publisher = Publisher(books.installation)
        own_postgres.stop()
        publisher.try_round()
        assert (publisher.report, "The round failed" in caplog.text) == (None, True)
        own_postgres.start()
        publisher.try_round()
        assert publisher.report.state == "noContract"


def test_a_worker_and_a_beat_outlast_a_restart_of_redis_and_leave_nothing_behind(
    start, redis_server, tmp_path
):
    client = redis.Redis.from_url(redis_server.url)
    env = {"TEAMLORE_REDIS_URL": redis_server.url, "CELERY_BROKER_URL": "memory://"}
    with client, books_of() as books:
        beat, worker = start("beat", **env), start("worker", **env)
        until(lambda: books.treasury.status().publisher)
        redis_server.stop(), redis_server.start()
        restarted = datetime.now(UTC)
        until(lambda: books.treasury.status().publisher.at > restarted + timedelta(seconds=1))
        report, log = stop(worker, signal.SIGINT)
        assert (report["state"], "broker lost" in log, "Traceback" in log) == ("noContract", True, False)
        # It acknowledged no tick through Redis: one that a restart swallows would stop it for good.
        assert "cmdstat_hdel" not in client.info("commandstats")
        tick = json.loads(until(lambda: client.lindex(QUEUE, 0)))
        assert datetime.fromisoformat(tick["headers"]["expires"]) <= datetime.now(UTC) + timedelta(seconds=5)
        stop(beat)
        assert all(key.decode().endswith(QUEUE) for key in client.scan_iter())
    assert not list((tmp_path / "empty").iterdir())


def test_the_beat_keeps_time_by_a_clock_that_never_goes_back(monkeypatch):
    app = tasks.make_app(replace(load_settings(), redis_url="redis://127.0.0.1:1"))
    schedules = [tick["schedule"] for tick in app.conf.beat_schedule.values()]
    began, later = [each.now() for each in schedules], time.monotonic() + 61
    assert [each.is_due(at).is_due for each, at in zip(schedules, began, strict=True)] == [False, False]
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert [each.is_due(at).is_due for each, at in zip(schedules, began, strict=True)] == [True, True]


def test_redis_is_reached_as_the_server_reaches_it_and_its_certificate_is_checked():
    def connection(url):
        return tasks.make_app(replace(load_settings(), redis_url=url)).connection_for_write()

    plain = connection("redis://127.0.0.1:7?db=3&password=a%2F%40b")
    assert (plain.port, plain.virtual_host, plain.password, plain.ssl) == (7, "3", "a/@b", False)
    assert plain.as_uri() == "redis://:**@127.0.0.1:7/3"
    secure = connection("rediss://me:pw@[::1]/1?ssl_ca_certs=/ca.pem")
    assert (secure.hostname, secure.userid) == ("::1", "me")
    assert secure.ssl == {"ssl_cert_reqs": "required", "ssl_ca_certs": "/ca.pem"}


@pytest.mark.parametrize(
    "url", [None, "amqp://me:pw@127.0.0.1", "redis://me:pw@127.0.0.1:port", "unix:///pw"]
)
def test_celery_refuses_what_is_no_redis_url(refusal, url):
    message = refusal(tasks.make_app, replace(load_settings(), redis_url=url)).message
    assert "TEAMLORE_REDIS_URL" in message
    assert "pw" not in message


@pytest.mark.parametrize("name", ["CHAIN_CONFIRMATIONS", "REWARD_PERIOD_SECONDS", "REWARD_MAX_AGE_DAYS"])
def test_a_wrong_number_is_refused_at_the_start(refusal, monkeypatch, name):
    monkeypatch.setenv(f"TEAMLORE_{name}", "-1")
    with books_of() as books:
        assert f"TEAMLORE_{name}" in refusal(Publisher, books.installation).message


@pytest.mark.parametrize(("period", "seconds"), [(None, 60), ("86400", 60), ("60", 6), ("1", 0.5)])
def test_the_interval_follows_the_period(period, seconds):
    assert interval(replace(load_settings(), reward_period_seconds=period)) == seconds


def test_a_wrong_password_is_refused_at_the_start(refusal, monkeypatch, tmp_path):
    keystore = tmp_path / "publisher.json"
    keystore.write_text(json.dumps(Account.encrypt(private_key("publisher"), "sesame", iterations=2)))
    for name, value in {
        "CONTRACT_ADDRESS": ALICE,
        "KEYSTORE": keystore,
        "KEYSTORE_PASSWORD": "barley",
    }.items():
        monkeypatch.setenv(f"TEAMLORE_{name}", str(value))
    with books_of() as books:
        assert refusal(Publisher, books.installation).code == "UNAUTHENTICATED"
