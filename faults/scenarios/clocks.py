"""The time of day jumps forwards and backwards under running processes."""

import time
from dataclasses import replace
from datetime import datetime, timedelta

from faults import programs
from faults.checking import confirm, examine, new_script
from faults.clients import Http, Sdk, Server, new_key
from faults.clock import Clock, can_be_shifted
from faults.economy import Economy
from faults.findings import Json, Kind
from faults.histories import History
from faults.processes import until
from faults.stores import BACKENDS, Store
from faults.trial import Trial, succeeded
from faults.workload import word
from tests.services import Redis, ServiceMissingError

_JUMPS = (timedelta(seconds=2), timedelta(hours=1), timedelta(days=3), timedelta(days=400))
_EMAIL, _PASSWORD = "owner@example.com", "a password for the campaign"


def run(trial: Trial) -> None:
    if not can_be_shifted():
        raise ServiceMissingError("a C compiler, as cc")
    clock = Clock(trial.new_path("clock"))
    trial.confinement = replace(trial.confinement, clock=str(clock.file))
    parts = trial.sized([_versions, _expiry, _server], [_versions, _expiry, _server, _snapshots, _rewards])
    for backend in trial.sized(BACKENDS[:1], BACKENDS):
        for part in parts:
            trial.doing = f"{part.__name__.strip('_')} on {backend}"
            clock.set(timedelta())
            part(trial, trial.store(backend), clock)
    trial.count("clock jumps", clock.jumps)


def _versions(trial: Trial, store: Store, clock: Clock) -> None:
    """Writes go on, and `asOf` never finds two versions of a record, or an earlier one later."""
    script = new_script(trial, store)
    client, moments = Sdk(trial, store, script.key), []
    for _ in range(trial.sized(4, 40)):
        clock.set(trial.chance.choice(_JUMPS) * trial.chance.choice((1, -1)))
        for kind in ("correct", "resolve", None, None):
            confirm(trial, script, client, script.draw(kind))
        moments.append(clock.now())
    held = examine(trial, store, script)
    stamps = [datetime.fromisoformat(row["createdAt"]) for row in held.current]
    trial.expect(max(stamps) - min(stamps) > timedelta(seconds=2), "the product's clock did not jump")
    seen: dict[str, int] = {}
    for moment in [*sorted(moments), max(moments) + timedelta(days=1)]:
        then = _as_of(client, moment)
        trial.expect(len(dict(then)) == len(then), f"two versions of a record at {moment}", Kind.REPEATED)
        trial.expect(all(dict(then).get(id, 0) >= seen[id] for id in seen), f"history runs back at {moment}")
        seen = dict(then)
    trial.expect(seen == {row["recordId"]: row["version"] for row in held.current}, "asOf ends elsewhere")
    # An export of such a history must still be one that can be brought back.
    trial.run(store, "export", "-o", file := trial.new_path("export").with_suffix(".json"))
    trial.run(elsewhere := trial.store(), "import", file)
    examine(trial, elsewhere, script)


def _as_of(client: Sdk, moment: datetime) -> list[tuple[str, int]]:
    found: list[tuple[str, int]] = []
    page: Json = {"hasMore": True}
    while page["hasMore"]:
        page = succeeded(
            client.call("inspect", {"asOf": moment.isoformat(), "cursor": page.get("nextCursor")})
        )
        found += [(record["recordId"], record["version"]) for record in page["records"]]
    return found


def _expiry(trial: Trial, store: Store, clock: Clock) -> None:
    """A clock that was wrongly ahead takes neither a record nor its conflict away for good."""
    client, end = Sdk(trial, store), (clock.now() + timedelta(days=1)).isoformat()
    for value, more in (("lasting", {}), ("passing", {"expiresAt": end})):
        succeeded(client.call("add", {"text": f"Queue: {value}", "factKey": "q", "factValue": value, **more}))
    for days, due in [(2, ["current"]), (-2, ["disputed"] * 2), (-400, ["disputed"] * 2), (402, ["current"])]:
        clock.jump(days=days)
        found = [item["status"] for item in succeeded(client.call("recall", {"query": "queue"}))["items"]]
        trial.expect(found == due, f"{clock.shift} ahead, recall gives {found} and not {due}")


def _server(trial: Trial, store: Store, clock: Clock) -> None:
    """A session ends when its time is up and not before, and a rate limit lasts no longer than its window."""
    trial.prepare(store, programs.make_person, _EMAIL, _PASSWORD)
    store.settings["TEAMLORE_RATE_LIMIT_WRITES"] = "2/3 seconds"
    server = Server(trial, store)

    def sign_in() -> None:
        succeeded(server.http.post("/api/auth/sign-in", json={"email": _EMAIL, "password": _PASSWORD}).json())

    def is_signed_in() -> bool:
        response = server.http.get("/api/workspaces")
        if not response.is_success:
            trial.refused(response.json(), "session has ended")
        return response.is_success

    sign_in()
    for days, due in [(-0.5, True), (-400, False), (413.5, True), (2, False), (400, False)]:
        clock.jump(days=days)
        trial.expect(
            is_signed_in() == due, f"{clock.shift} after signing in, the session is wrongly {not due}"
        )
    # Begun under a clock that was far ahead, it must not last for that much longer.
    sign_in()
    clock.set(timedelta(days=15))
    trial.expect(not is_signed_in(), "a session from 400 days ahead is still good")
    sign_in()
    trial.expect(is_signed_in(), "nobody can sign in after the clock went back")

    agent = Http(server, new_key(trial, store, "hasty"))

    def wait_asked() -> int:
        reply = agent.call("add", {"text": word(trial.chance)}) or {}
        return int(reply["error"]["details"]["retryAfter"]) if "error" in reply else 0

    until(wait_asked, "a rate limit was reached", 0)
    clock.jump(days=-3)
    trial.expect((wait := wait_asked()) <= 3, f"a limit of three seconds asks for a wait of {wait}")


def _snapshots(trial: Trial, store: Store, clock: Clock) -> None:
    """Celery's beat and worker go on pushing after each jump, also past the lease of a worker that died."""
    store.settings["TEAMLORE_REDIS_URL"] = trial.enter_context(Redis()).url
    store.settings["TEAMLORE_REWARD_PERIOD_SECONDS"] = "1"
    script = new_script(trial, store)
    history, client = History(trial, store), Sdk(trial, store, script.key)
    beat, worker = (trial.start(store, "publisher", part) for part in ("beat", "worker"))

    def has_lease() -> bool:
        return bool(store.rows("SELECT 1 FROM leases WHERE name LIKE 'snapshots%'"))

    def is_pushed() -> bool:
        return not (trial.run(store, "snapshot", "status")["waiting"] or has_lease())

    for days, dies in [(1, False), (-400, False), (800, True), (-3, True), (-397, False)]:
        for _ in range(3):
            confirm(trial, script, client, script.draw())
        while dies:
            clock.jump(hours=1)
            until(has_lease, "the worker took its lease", 0.001)
            worker.kill()
            dies = not has_lease()
            trial.count("leases left by a dead worker", not dies)
            worker = trial.start(store, "publisher", "worker")
            confirm(trial, script, client, script.draw())
        clock.jump(days=days)
        until(is_pushed, f"the worker pushed after a jump of {days} days", 0.5)
    history.must_hold(script)
    for process in (beat, worker):
        process.stop()


def _rewards(trial: Trial, store: Store, clock: Clock) -> None:
    """What is earned under a wrong clock is paid once, and a person is told while it has to wait."""
    # A recall that is dated before the enrolment would earn nothing.
    clock.set(timedelta(days=-500))
    economy = Economy(trial, store)
    clock.set(timedelta())

    def earn_and_publish() -> Json:
        economy.earn(clock.now())
        time.sleep(1)
        economy.mature()
        report = economy.round()
        economy.check()
        return report

    earn_and_publish()
    # Each round moves the chain's clock an hour on, and so 20 hours is not too far ahead of it.
    for hours, is_noticed in [(-1, True), (2, False), (-24 * 400, True), (20, False), (0, True)]:
        clock.set(timedelta(hours=hours))
        report = earn_and_publish()
        if is_noticed:
            trial.reported(report, "clock")
        trial.expect(is_noticed or not report["needsAPerson"], f"{hours} hours ahead: {report}")
    clock.set(timedelta(hours=21))
    economy.pay_out()

    # Far ahead, it must settle nothing, or all later pay would wait for that day.
    economy.earn(clock.now())
    economy.round()
    settled_until = store.rows("SELECT settled_until FROM ledger")
    clock.jump(days=400)
    trial.reported(economy.round(), "clock")
    trial.expect(store.rows("SELECT settled_until FROM ledger") == settled_until, "it settled the future")
    clock.jump(days=-400)
    economy.earn(clock.now())
    economy.pay_out()
