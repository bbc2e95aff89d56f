"""PostgreSQL and Redis stop and start under load. None of the product's processes is restarted."""

import time

from faults.checking import examine, new_script, retry
from faults.clients import Client, Http, Mcp, Sdk, Server, new_key
from faults.economy import Economy
from faults.load import Load
from faults.processes import Process, until
from faults.stores import Store
from faults.trial import Trial
from faults.workload import word
from tests.services import Redis

_AWAY = "UNAVAILABLE"
_WRITES_AN_HOUR = 5


def run(trial: Trial) -> None:
    redis, store = trial.enter_context(Redis()), trial.store("postgresql")
    store.settings["TEAMLORE_REDIS_URL"] = redis.url
    _rate_limits(trial, store, redis)
    economy = Economy(trial, store) if trial.full else None
    celery = [trial.start(store, "publisher", part) for part in ("beat", "worker") if economy]
    # High enough to refuse nobody, and still counted in Redis.
    store.settings["TEAMLORE_RATE_LIMIT_WRITES"] = "1000000/minute"
    server = Server(trial, store)
    scripts = [new_script(trial, store, f"agent-{number}") for number in range(trial.sized(2, 4))]
    clients: list[Client] = [Http(server, scripts[0].key), Sdk(trial, store, scripts[1].key)]
    if trial.full:
        clients += [Http(server, scripts[2].key), Mcp(trial, store, scripts[3].key)]
    agents = list(zip(scripts, clients, strict=True))

    for turn in range(trial.sized(1, 6)):
        if economy:
            economy.earn()
            economy.mature()
        with Load(trial, agents, _AWAY).running() as load:
            _restart_postgres(trial, load, "fast" if turn % 2 else "immediate")
        for script, client in agents:
            retry(trial, script, client)
        if economy:
            economy.earn()
        # No write may be refused because Redis is away.
        with Load(trial, agents, cause="(?!)").running() as load:
            _restart_redis(trial, load, redis)
        examine(trial, store, *scripts)
    if economy:
        trial.doing = "the Celery worker afterwards"
        economy.pay_out(by_hand=False)
    _must_run(trial, server.process, *celery)


def _restart_postgres(trial: Trial, load: Load, mode: str) -> None:
    trial.doing, cluster = f"PostgreSQL's {mode} stop", trial.postgres()
    time.sleep(trial.chance.uniform(0, 0.5))
    cluster.stop(mode)
    try:
        load.until_each_is(confirmed=False)
    finally:
        cluster.start()
    load.until_each_is(confirmed=True, times=2)
    trial.count("PostgreSQL crashes" if mode == "immediate" else "PostgreSQL restarts")


def _restart_redis(trial: Trial, load: Load, redis: Redis) -> None:
    trial.doing = "a restart of Redis"
    redis.stop()
    load.until_each_is(confirmed=True, times=3)
    time.sleep(trial.sized(0, trial.chance.uniform(0, 2)))
    redis.start()
    load.until_each_is(confirmed=True, times=2)
    trial.count("Redis restarts")


def _rate_limits(trial: Trial, store: Store, redis: Redis) -> None:
    """Replicas share a limit, keep one each while Redis is away, and share it again afterwards."""
    trial.doing = "rate limits"
    store.settings["TEAMLORE_RATE_LIMIT_WRITES"] = f"{_WRITES_AN_HOUR}/hour"
    replicas = [Server(trial, store) for _ in range(trial.sized(1, 2))]

    def allowance() -> int:
        key, allowed = new_key(trial, store, word(trial.chance), "limited"), 0
        for replica in replicas * (_WRITES_AN_HOUR + 1):
            reply = Http(replica, key).call("add", {"text": word(trial.chance)})
            if reply and "error" not in reply:
                allowed += 1
            else:
                trial.refused(reply, "RATE_LIMITED")
        return allowed

    # A replica that Redis is slow to answer counts alone for a while, so a busy machine may need more tries.
    until(lambda: allowance() == _WRITES_AN_HOUR, "the replicas shared a limit", 1)
    redis.stop()
    alone = allowance()
    trial.expect(alone == _WRITES_AN_HOUR * len(replicas), f"{alone} writes were let in without Redis")
    redis.start()
    until(lambda: allowance() == _WRITES_AN_HOUR, "the replicas shared a limit again", 1)
    trial.count("Redis restarts")
    for replica in replicas:
        replica.process.stop()


def _must_run(trial: Trial, *processes: Process) -> None:
    for process in processes:
        trial.expect(process.code is None, f"`{process.title}` ended:\n{process.errors[-1000:]}")
