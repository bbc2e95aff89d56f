"""False roots are found, and stopped before they pay."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from teamlore.public_client import PublicClient
from teamlore.settings import load_settings
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import RevertError
from teamlore_publisher.verifying.sources import Folder, Library, Server, Store
from teamlore_publisher.verifying.verifier import Verifier
from teamlore_publisher.verifying.watcher import Watcher
from teamlore_rewards import TOKEN, MerkleTree
from teamlore_rewards.addresses import hash_text
from teamlore_rewards.inputs import Inputs, inputs_hash
from tests.ledger.earning import ALICE, BOB, CAROL

HOUR = 3_600
THEFT = MerkleTree({CAROL: 6 * TOKEN})


@pytest.fixture
def verifier_of(world, tmp_path):
    def make(source=None):
        library = Library(source or Store(world.books.installation), Archive(tmp_path / "kept"))
        return Verifier(world.deployed.contract, library)

    return make


@pytest.fixture
def watcher_of(world, verifier_of, anvil):
    class Patient(Watcher):
        def look(self):
            state = super().look()
            anvil.catch_up()
            return state

    def begun(source=None, role="guardian"):
        watcher = Patient(world.deployed.contract, verifier_of(source), getattr(world.deployed, role))
        watcher.begin()
        return watcher

    return begun


@pytest.fixture
def archive():
    return Archive.of(load_settings())


def findings(verifier, world):
    return [verdict.finding for verdict in verifier.check(world.state)]


def test_every_root_is_recomputed_across_those_that_never_reached_the_chain(world, verifier_of):
    verifier = verifier_of()
    world.publish()
    assert findings(verifier, world) == ["true"]
    world.build(), world.build()
    withdrawn = world.publish()
    assert findings(verifier, world) == ["true"] * 2
    world.deployed.send(world.deployed.contract.withdraw_root(withdrawn.root))
    world.publish(mature=False)
    assert findings(verifier, world) == findings(verifier_of(), world) == ["true"] * 2


def forge(world, archive, totals, **changes):
    """A thief who can also write to the source publishes the true next inputs with other totals."""
    true = Inputs.decode(archive.get(world.build().root))
    false = replace(true, root=MerkleTree(totals).root, total=sum(totals.values()), **changes)
    archive.put(false.root, false.encode())
    return false.root, false.total, inputs_hash(false.encode())


@pytest.mark.parametrize(
    ("totals", "changes", "cause"),
    [
        ({ALICE: TOKEN // 2, BOB: 4 * TOKEN, CAROL: 3 * TOKEN // 2}, {}, "give the root"),
        ({CAROL: 3 * TOKEN}, {"previous": None}, "do not follow"),
    ],
    ids=["an account's total falls", "the history starts again"],
)
def test_forged_inputs_are_vetoed_and_the_next_true_root_passes(
    world, archive, watcher_of, caplog, totals, changes, cause
):
    world.publish()
    watcher = watcher_of(Folder(archive))
    world.propose(*forge(world, archive, totals, **changes))
    watcher.look()
    assert cause in caplog.text
    assert (world.state.pending, world.state.publisher, world.state.root_count) == (None, None, 1)
    world.deployed.send(world.deployed.contract.set_publisher(world.deployed.publisher.address))
    true = world.publish(mature=False)
    watcher.look()
    assert (world.state.pending.root, watcher.watch.passed[-1]) == (true.root, hash_text(true.root))


@pytest.mark.parametrize("lie", ["root", "total", "hash", "borrowed hash"])
def test_a_stolen_key_cannot_get_any_part_of_a_proposal_past_the_watcher(world, watcher_of, lie):
    first, watcher, true = world.publish(), watcher_of(), world.build()
    proposals = {
        "root": (THEFT.root, true.total, true.inputs_hash),
        "total": (true.root, true.total + 1, true.inputs_hash),
        "hash": (true.root, true.total, bytes(32)),
        "borrowed hash": (THEFT.root, true.total, first.inputs_hash),
    }
    world.propose(*proposals[lie])
    watcher.look()
    world.deployed.advance(HOUR)
    assert (world.state.current.root, watcher.watch.vetoed) == (first.root, [hash_text(proposals[lie][0])])
    with pytest.raises(RevertError, match="proof"):
        world.deployed.send(world.deployed.contract.claim(CAROL, *THEFT.proof(CAROL)), "stranger")


def test_inputs_that_cannot_be_had_are_waited_for_until_half_the_delay_has_gone(world, watcher_of, tmp_path):
    lagging = Archive(tmp_path / "lagging")
    watcher = watcher_of(Folder(lagging))
    late = world.publish(mature=False)
    world.deployed.advance(HOUR // 3)
    assert watcher.look().pending.root == late.root
    lagging.put(late.root, world.books.treasury.inputs(hash_text(late.root)))
    world.deployed.advance(HOUR // 3)
    watcher.look()
    world.deployed.advance(HOUR)
    never = world.publish(mature=False)
    world.deployed.advance(HOUR // 2 + 1)
    watcher.look()
    assert (world.state.pending, watcher.watch.vetoed) == (None, [hash_text(never.root)])


def test_a_file_that_is_half_copied_is_waited_for(world, watcher_of, archive, tmp_path):
    copy = Archive(tmp_path / "copy")
    watcher, true = watcher_of(Folder(copy)), world.publish(mature=False)
    copy.put(true.root, archive.get(true.root)[:100])
    watcher.look()
    copy.put(true.root, archive.get(true.root))
    watcher.look()
    assert (watcher.watch.vetoed, watcher.watch.passed) == ([], [hash_text(true.root)])


@pytest.fixture
def slow_node(world, monkeypatch):
    """Reading a root takes 100 seconds by the watcher's clock. It gives the indexes that were read."""
    contract, read = world.deployed.contract, []
    root_at, late = contract.root_at, SimpleNamespace(monotonic=lambda: 100 * len(read))

    def slowly(index, at="latest"):
        read.append(index)
        return root_at(index, at)

    monkeypatch.setattr(contract, "root_at", slowly)
    for module in ("sources", "watcher"):
        monkeypatch.setattr(f"teamlore_publisher.verifying.{module}.time", late)
    return read


def test_a_watcher_that_starts_late_in_the_delay_reads_the_history_before_it_doubts(
    world, watcher_of, slow_node
):
    world.publish(), world.publish()
    true = world.publish(mature=False)
    world.deployed.advance(HOUR * 2 // 3)
    watcher = watcher_of()
    watcher.look()
    assert (watcher.watch.vetoed, watcher.watch.passed[-1:]) == ([], [hash_text(true.root)])


def test_a_history_too_long_to_read_in_time_does_not_hold_up_a_veto(world, watcher_of, slow_node):
    watcher = watcher_of()
    for _ in range(5):
        world.publish()
    world.propose(THEFT.root, 18 * TOKEN, bytes(32))
    world.deployed.advance(HOUR - 590)
    watcher.look()
    assert (watcher.watch.vetoed, len(watcher.watch.passed)) == ([hash_text(THEFT.root)], 2)
    assert slow_node == [0, 1, 2]


def test_a_false_root_that_matured_unseen_pauses_the_contract_once(world, watcher_of, refusal):
    watcher = watcher_of()
    world.propose(THEFT.root, 6 * TOKEN, bytes(32))
    world.deployed.advance(HOUR)
    watcher.look(), watcher.look()
    assert (world.state.paused, watcher.watch.paused_for) == (True, [hash_text(THEFT.root)])
    world.deployed.send(world.deployed.contract.unpause())
    assert not watcher.look().paused
    assert not world.state.paused
    assert "has matured" in refusal(watcher_of).message


def test_a_veto_that_is_not_mined_is_replaced_and_costs_one_nonce(world, watcher_of, anvil):
    watcher = watcher_of()
    world.propose(THEFT.root, 6 * TOKEN, bytes(32))
    anvil.mining(False)
    watcher.look()
    [first] = anvil.waiting()
    watcher.look()
    [second] = anvil.waiting()
    anvil.mine()
    watcher.look()
    assert (first != second, world.state.root_count, anvil.waiting()) == (True, 0, [])
    assert world.deployed.chain.nonce(world.deployed.guardian.address) == 1


@pytest.mark.parametrize("mined_before", ["nonce", "broadcast"])
@pytest.mark.parametrize("matured", [False, True])
def test_an_attempt_that_is_mined_during_the_next_look_is_no_error(
    world, watcher_of, anvil, monkeypatch, matured, mined_before
):
    watcher, chain = watcher_of(), world.deployed.contract.chain
    world.propose(THEFT.root, 6 * TOKEN, bytes(32))
    world.deployed.advance(HOUR if matured else 1)
    anvil.mining(False)
    watcher.look()
    step = getattr(chain, mined_before)
    with monkeypatch.context() as patch:
        patch.setattr(chain, mined_before, lambda *given: (anvil.mine(), step(*given))[1])
        watcher.look()
    assert (world.state.paused, world.state.root_count, anvil.waiting()) == (matured, int(matured), [])


def test_a_key_that_cannot_veto_does_not_watch(watcher_of, refusal):
    assert refusal(watcher_of, role="publisher").code == "ACCESS_DENIED"


@contextmanager
def server_that(answer):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, chunks = answer()
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            try:
                for chunk in chunks:
                    self.wfile.write(chunk)
            except OSError:
                pass

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with closing(PublicClient(load_settings(), f"http://127.0.0.1:{server.server_port}")) as client:
            yield Server(client)
        server.shutdown()


def dripping():
    while True:
        yield b" "
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, [b"<h1>Not found</h1>"]),
        (404, [b'{"error":{"code":"NOT_FOUND","message":"No such route."}}']),
        (502, []),
        (200, [b"<h1>Down for maintenance</h1>"]),
        (200, None),
    ],
    ids=["a proxy's 404", "another route's 404", "an outage", "a proxy's page", "a reply without end"],
)
def test_a_server_in_trouble_makes_a_root_unknown_and_not_false(world, verifier_of, status, body):
    world.publish()
    with server_that(lambda: (status, {}, dripping() if body is None else body)) as source:
        [verdict] = verifier_of(source).check(world.state, time.monotonic() + (0.5 if body is None else 60))
    assert verdict.finding == "unknown"


def test_a_rate_limit_is_waited_out(world, verifier_of, archive):
    answers = [(200, {}, [archive.get(world.publish().root)]), (429, {"Retry-After": "1"}, [])]
    with server_that(answers.pop) as source:
        assert findings(verifier_of(source), world) == ["true"]


def test_an_outsider_verifies_and_a_guardian_watches_through_the_public_route(world, serve, cli, tmp_path):
    world.publish()
    url, own = serve().url, {"TEAMLORE_HOME": str(tmp_path / "outsider")}
    passed = cli("rewards", "verify", "--from", url, "--json", env=world.deployed.env() | own).json
    assert (passed["ok"], passed["roots"][0]["total"], passed["policy"]["periodSeconds"]) == (
        True,
        str(3 * TOKEN),
        600,
    )
    assert "--from" in cli("rewards", "verify", env=world.deployed.env() | own, code=1).err

    world.propose(THEFT.root, 6 * TOKEN, bytes(32))
    failed = cli("rewards", "verify", env=world.deployed.env() | own | {"TEAMLORE_API_URL": url}, code=1).out
    assert "never built" in failed
    assert f"contract veto {hash_text(THEFT.root)}" in failed

    command = [sys.executable, "-m", "teamlore_cli", "rewards", "verify", "--watch", "--from", url, "--json"]
    env = {**os.environ, **world.deployed.env("guardian"), **own}
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as watch:
        try:
            assert any("Sent a veto" in line for line in watch.stderr)
        finally:
            watch.send_signal(signal.SIGTERM)
        assert (hash_text(THEFT.root) in watch.stdout.read(), watch.wait(60)) == (True, 0)
    assert world.state.pending is None
