"""Rounds under Celery. A tick carries nothing, so one that is lost or doubled does no harm."""

import os
from urllib.parse import urlsplit

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.extras import needs_chain_extra
from teamlore.settings import Settings
from teamlore_publisher.rounds import Publisher, interval

with needs_chain_extra("Running under Celery"):
    from celery import Celery, signals

_QUEUE = "teamlore.publisher"
_ROUND = "teamlore.publisher.round"
_SHORTEST_LIFE = 5.0


def beat(settings: Settings) -> None:
    """Queue a tick for each round, until SIGTERM or SIGINT. It needs neither the store nor a key."""
    _app(settings).Beat(quiet=True).run()


def work(settings: Settings, publisher: Publisher) -> int:
    """Run a round for each tick, until SIGTERM or SIGINT. Returns the exit code."""
    app = _app(settings)

    def run_round() -> None:
        publisher.try_round()

    app.task(run_round, name=_ROUND)
    # No forks: they would share the store's connections, and one round at a time is enough.
    worker = app.Worker(
        pool="solo", quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True
    )
    worker.start()
    return int(worker.exitcode or 0)


def broker_of(settings: Settings) -> str:
    """TEAMLORE_REDIS_URL, as Celery spells it."""
    if not (url := settings.redis_url):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            "Celery needs Redis. Set TEAMLORE_REDIS_URL, or do without both: teamlore publisher run",
        )
    try:
        parts = urlsplit(url)
        if parts.scheme == "unix" and parts.path:
            return f"redis+socket{url.removeprefix('unix')}"
        if parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise TeamloreError(
        ErrorCode.VALIDATION, "TEAMLORE_REDIS_URL must be a URL, such as redis://localhost:6379/0."
    )


def _app(settings: Settings) -> Celery:
    # Another application's variables would win over the settings below.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    signals.setup_logging.connect(_keep_our_logging)
    every = interval(settings)
    tick = {"task": _ROUND, "schedule": every, "options": {"expires": max(every, _SHORTEST_LIFE)}}
    app = Celery("teamlore", broker=broker_of(settings), fixups=[])
    app.conf.update(
        beat_schedule={_ROUND: tick},
        # It keeps no file.
        beat_scheduler="celery.beat:Scheduler",
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        result_expires=None,
        task_default_queue=_QUEUE,
        task_ignore_result=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        worker_redirect_stdouts=False,
    )
    return app


def _keep_our_logging(**_: object) -> None:
    """While its signal has a receiver, Celery leaves logging alone."""
