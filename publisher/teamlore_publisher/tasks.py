"""Rounds and snapshots under Celery. A tick carries nothing, so one that is lost or doubled does no harm."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from redis.connection import parse_url

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.extras import needs_chain_extra
from teamlore.installation import Installation
from teamlore.settings import Settings
from teamlore.snapshots.background import LOOK_EVERY, run_due
from teamlore_publisher.rounds import Publisher, interval

with needs_chain_extra("Running under Celery"):
    from celery import Celery, signals
    from celery.schedules import schedule

_QUEUE = "teamlore.publisher"
_ROUND = "teamlore.publisher.round"
_SNAPSHOTS = "teamlore.snapshots.due"
_SHORTEST_LIFE = 5.0
_TELL_OF_OUTAGES = ("celery.beat", "celery.worker.consumer.consumer", "celery.worker.request")

_log = logging.getLogger(__name__)


def make_app(settings: Settings) -> Celery:
    """The application of the beat and of a worker. It connects to nothing yet."""
    # Another application's variables would win over the settings below.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    signals.setup_logging.connect(_keep_our_logging)
    for name in _TELL_OF_OUTAGES:
        logging.getLogger(name).addFilter(_in_one_line)
    seconds = {_ROUND: interval(settings), _SNAPSHOTS: min(interval(settings), LOOK_EVERY)}
    ticks = {
        task: {
            "task": task,
            "schedule": schedule(every, nowfun=_steady_time),
            "options": {"expires": max(every, _SHORTEST_LIFE)},
        }
        for task, every in seconds.items()
    }
    app = Celery("teamlore", fixups=[])
    app.conf.update(
        **_broker(settings.redis_url),
        beat_schedule=ticks,
        # This one keeps no file.
        beat_scheduler="celery.beat:Scheduler",
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            # An acknowledgement that Redis missed would count as a tick in hand, and no other would be taken.
            "ack_emulation": False,
            "socket_connect_timeout": 10,
            "socket_timeout": 30,
            "socket_keepalive": True,
        },
        result_expires=None,
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        # It applies to no task here, but Celery warns unless it is on.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        worker_redirect_stdouts=False,
    )
    return app


def beat(app: Celery) -> None:
    """Queue a tick for each round and each look at snapshots, until SIGTERM or SIGINT."""
    app.Beat(quiet=True).run()


def work(app: Celery, publisher: Publisher, installation: Installation) -> int:
    """Do what each tick asks, until SIGTERM or SIGINT. Returns the exit code."""

    def run_round() -> None:
        publisher.try_round()

    def run_snapshots() -> None:
        run_due(installation, locked)

    def note_signal(**_: object) -> None:
        told_to_stop.set()

    locked: set[str] = set()
    told_to_stop = threading.Event()
    signals.worker_shutting_down.connect(note_signal)
    app.task(run_round, name=_ROUND, shared=False)
    app.task(run_snapshots, name=_SNAPSHOTS, shared=False)
    with _printing_to_stderr():
        # No forks: they would share the store's connections, and one round at a time is enough.
        worker = app.Worker(
            pool="solo", quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True
        )
        worker.start()
    # Celery counts SIGINT as a failure.
    return 0 if told_to_stop.is_set() else int(worker.exitcode or 0)


def _steady_time() -> datetime:
    """By the time of day, the beat would fall silent for as long as the clock had gone back."""
    return datetime.fromtimestamp(time.monotonic(), UTC)


def _broker(url: str | None) -> dict[str, Any]:
    """The URL as the server reads it. Celery has other options in a query, and trusts any certificate."""
    if not url:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            "Celery needs Redis. Set TEAMLORE_REDIS_URL, or do without both: teamlore publisher run",
        )
    given: dict[str, Any] = {}
    with suppress(ValueError):
        given = parse_url(url)  # type: ignore[no-untyped-call]
    if "host" not in given:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            "TEAMLORE_REDIS_URL must be a redis:// or rediss:// URL, such as redis://localhost:6379/0.",
        )
    user, password = (quote(given.get(name, ""), safe="") for name in ("username", "password"))
    host = f"[{given['host']}]" if ":" in given["host"] else given["host"]
    place = f"{host}:{given.get('port', 6379)}/{given.get('db', 0)}"
    tls = {"ssl_cert_reqs": "required"} | {name: given[name] for name in given if name.startswith("ssl_")}
    return {
        "broker_url": f"redis://{user}:{password}@{place}" if user or password else f"redis://{place}",
        "broker_use_ssl": tls if url.startswith("rediss:") else False,
    }


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Celery writes its farewell to the descriptor of standard output, which is for results."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _in_one_line(record: logging.LogRecord) -> bool:
    """While Redis is away, Celery logs two tracebacks for each tick."""
    if not _log.isEnabledFor(logging.DEBUG):
        record.msg, record.args, record.exc_info = record.getMessage().partition("\n")[0], None, None
    return True


def _keep_our_logging(**_: object) -> None:
    """While its signal has a receiver, Celery leaves logging alone."""
