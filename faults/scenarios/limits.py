"""Each stated limit at its edge and one past it, in processes whose memory and processor time are capped."""

import json
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from faults import edges
from faults.checks import messages
from faults.clients import INTERFACES, Client, Http, Sdk, Server, new_key
from faults.edges import MIB, FileEdge
from faults.findings import Json
from faults.stores import BACKENDS, Store
from faults.trial import Trial, succeeded

MEMORY_BYTES, CPU_SECONDS = 1024 * MIB, 60
_REPLY = 60_000


def run(trial: Trial) -> None:
    trial.confinement = replace(trial.confinement, memory_bytes=MEMORY_BYTES, cpu_seconds=CPU_SECONDS)
    for backend in trial.sized(BACKENDS[:1], BACKENDS):
        for interface in trial.sized(["server"], list(INTERFACES)):
            store = trial.store(backend)
            client = INTERFACES[interface](trial, store, new_key(trial, store, "agent"))
            _calls(trial, client, f"by {interface} on {backend}")
            if isinstance(client, Http):
                _bodies(trial, store, client)
            client.process.stop()
    store = trial.store()
    _names(trial, store)
    for edge in edges.FILES:
        if trial.full or not edge.heavy:
            _file(trial, store, edge)
    if trial.full:
        _largest_file(trial, store)
        _waits(trial)


def _both_sides(
    trial: Trial, what: str, limit: int, send: Callable[[int], Json | None], named: str = ""
) -> None:
    trial.doing = what
    trial.refused(send(limit + 1), named or f"TOO_LARGE.*{limit:,}")
    reply = send(limit)
    trial.expect(reply and "error" not in reply, f"at its limit it gave {str(reply)[:300]}")
    trial.count("edges tried")


def _calls(trial: Trial, client: Client, how: str) -> None:
    rows = [{"text": f"Value {n}", "factKey": "disputed", "factValue": f"{n % 2}"} for n in range(2)]
    rows += [{"text": f"Target {n} " + "long " * 400} for n in range(50)]
    made = succeeded(client.call("import", {"records": rows}))
    known = edges.Fixtures(made["recordIds"], made["conflicts"][0]["id"])
    for edge in edges.CALLS:
        _both_sides(
            trial,
            f"{edge.what} {how}",
            edge.limit,
            lambda size, edge=edge: client.call(edge.operation, edge.arguments(size, known)),  # type: ignore[misc]
        )

    trial.doing = f"a record as JSON {how}"
    # A control character takes six there. The refusal gives the size, and so what the other fields take.
    refusal = client.call("add", {"text": (start := "a" + "\1" * 7_900) + "a" * 1_000})
    trial.refused(refusal, "TOO_LARGE.*48,000")
    rest = (refusal or {})["error"]["details"]["size"] - 1_000
    _both_sides(trial, trial.doing, 48_000, lambda n: client.call("add", {"text": start + "a" * (n - rest)}))

    trial.doing = f"what cannot be stored {how}"
    for character, named in (("\0", "NUL"), ("\ud800", "surrogate")):
        trial.refused(client.call("add", {"text": f"a{character}"}), f"VALIDATION.*{named}")

    trial.doing = f"the size of a reply {how}"
    most: dict[str, Json] = {
        "recall": {"query": "long", "maxItems": 200, "maxCharacters": _REPLY},
        "inspect": {"maxItems": 500},
    }
    for operation, arguments in {**most, "export": {"topic": "general"}, "merge": {}}.items():
        reply = json.dumps(
            succeeded(client.call(operation, arguments)), separators=(",", ":"), ensure_ascii=False
        )
        trial.expect(len(reply) <= _REPLY, f"{operation} gave {len(reply):,} characters")


def _bodies(trial: Trial, store: Store, client: Http) -> None:
    http = client.server.http
    _both_sides(trial, "a body", 32 * MIB, lambda size: client.post("add", b'{"text": "Wide."}'.ljust(size)))

    def only_if_too_large(reply: Json | None) -> Json | None:
        """No valid request comes near these limits, so within them another refusal is the right answer."""
        is_other = reply and reply.get("error", {}).get("code") in ("VALIDATION", "UNAUTHENTICATED")
        return {"refusedOtherwise": True} if is_other else reply

    def nest(levels: int) -> Json | None:
        return only_if_too_large(client.post("add", edges.nested(levels).encode()))

    def sign_in(body: bytes) -> Json | None:
        headers = {"Content-Type": "application/json"}
        return only_if_too_large(http.post("/api/auth/sign-in", content=body, headers=headers).json())

    subagent = Http(client.server, trial.run(store, "agent", "create", "subagent")["key"])

    def widen(parts: int) -> Json | None:
        return only_if_too_large(subagent.post("add", b'{"more": [' + b"0," * (parts - 2) + b"0]}"))

    _both_sides(trial, "nesting in a body", 64, nest)
    _both_sides(trial, "a body that carries no memory", 256 * 2**10, lambda size: sign_in(b"{}".ljust(size)))
    _both_sides(trial, "commas and brackets", 200_000, widen)


def _names(trial: Trial, store: Store) -> None:
    for kind, ending in trial.sized(
        [("agent", "")], [("agent", ""), ("workspace", ""), ("person", "@a.example")]
    ):
        _both_sides(
            trial,
            f"the name of a {kind}",
            64,
            lambda size, kind=kind, ending=ending: trial.attempt(
                store, kind, "create", ending.rjust(size, "a")
            ),  # type: ignore[misc]
            "VALIDATION.*at most 64",
        )


def _import(trial: Trial, store: Store, edge: FileEdge, size: int) -> Json:
    edge.write(file := trial.new_path("input").with_suffix(edge.ending), size)
    try:
        return trial.attempt(store, "import", file, env=edges.VAULT_SETTINGS)
    finally:
        file.unlink()


def _file(trial: Trial, store: Store, edge: FileEdge) -> None:
    if not edge.warns:
        _both_sides(trial, edge.what, edge.limit, lambda size: _import(trial, store, edge, size), edge.named)
        return
    trial.doing = edge.what
    at, past = (succeeded(_import(trial, trial.store(), edge, edge.limit + more)) for more in (0, 1))
    trial.expect((at["imported"], past["imported"]) == (2, 1), f"at the edge {at}, and past it {past}")
    trial.note(messages.check_warning(" ".join(past["warnings"]), edge.named))
    trial.count("edges tried")


def _largest_file(trial: Trial, store: Store) -> None:
    edge = edges.LARGEST_FILE
    trial.doing = edge.what
    trial.refused(_import(trial, store, edge, edge.limit + 1), f"TOO_LARGE.*{edge.named}")
    trial.refused(at := _import(trial, store, edge, edge.limit), "VALIDATION|TOO_LARGE")
    trial.expect(edge.named not in str(at), f"at its limit it gave {at}")
    trial.count("edges tried")


def _waits(trial: Trial) -> None:
    """Behind a lock that is never given up, a write is refused once its time is over, and no sooner."""
    trial.doing, store = "a write's wait", trial.store()
    key = new_key(trial, store, "agent")
    waiters: dict[int, Client] = {45: Sdk(trial, store, key), 12: Http(Server(trial, store), key)}

    def wait(seconds: int) -> None:
        start = time.monotonic()
        trial.refused(waiters[seconds].call("add", {"text": f"After {seconds}."}), "UNAVAILABLE")
        waited = time.monotonic() - start
        trial.expect(seconds - 0.1 <= waited < 3 * seconds, f"it waited {waited:.1f} s, and not {seconds}")
        trial.count("edges tried")

    for client in waiters.values():
        succeeded(client.call("recall", {}))
    with (
        closing(sqlite3.connect(store.file, isolation_level=None)) as other,
        ThreadPoolExecutor(2) as threads,
    ):
        other.execute("BEGIN IMMEDIATE")
        list(threads.map(wait, waiters))
    for client in waiters.values():
        succeeded(client.call("add", {"text": "After the lock."}))
