"""Every test gets a private home, and sees none of the developer's own settings."""

import gc
import itertools
import json
import os
import signal
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from argon2 import PasswordHasher
from hypothesis import HealthCheck, settings

import teamlore
from teamlore.access import passwords
from teamlore.extras import needs_chain_extra
from teamlore.snapshots import keys
from teamlore.store import schema
from tests import forking
from tests.services import Postgres, Redis, ServiceMissingError, in_memory
from tests.serving import Serving
from tests.sql_caches import Rehearsed, compile_once
from tests.wire import Wire

# Before a test module imports it directly, and so lifts the recursion limit for all the others.
with needs_chain_extra("The test suite"):
    import eth_account  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with interrupts ignored, which the processes under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

STAND_INS = str(Path(__file__).parent / "stand_ins")
sys.path.append(STAND_INS)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), STAND_INS]))
os.environ["PYTHON_KEYRING_BACKEND"] = "file_keychain.FileKeychain"

# A write to memory outlives a killed process as well as one to disk does. Some tests run scripts from there.
if (memory := in_memory()) and not os.statvfs(memory).f_flag & os.ST_NOEXEC:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(memory))

OWN_SETTINGS = (
    "TEAMLORE_",
    "KEEPSAKE_",
    "XDG_",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
)

# Taken before HOME is replaced, so that all tests share one download of the model.
MODEL_CACHE = os.environ.get("HF_HOME") or str(
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface"
)


@pytest.fixture(autouse=True, scope="session")
def _quickly():
    # Or the collector keeps walking through every module and test that was collected.
    gc.freeze()
    gc.set_threshold(100_000)
    compile_once()
    with forking.allowed(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "upgrade", Rehearsed())
        # A hash or a shard says what it cost, so nothing else changes. Other processes pay the real price.
        patch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))
        patch.setattr(keys, "_COST", {"memory_kib": 128, "passes": 1, "lanes": 1})
        yield


@pytest.fixture(scope="session")
def missing():
    """Call it when an outside program or data set is absent: a user skips by name, CI fails."""

    def report(what):
        if os.environ.get("CI") == "true":
            pytest.fail(f"CI needs {what}")
        pytest.skip(f"needs {what}")

    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(OWN_SETTINGS)]:
        monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
    monkeypatch.setenv("TEAMLORE_HOME", str(tmp_path / "store"))
    monkeypatch.setenv("TEAMLORE_EMBEDDING_MODEL", "none")
    # No test reaches the developer's keychain, or Arweave: nothing listens on port 1.
    monkeypatch.delenv("TEST_KEYCHAIN", raising=False)
    for name in ("ARWEAVE_GATEWAYS", "TURBO_UPLOAD_URL", "TURBO_PAYMENT_URL"):
        monkeypatch.setenv(f"TEAMLORE_{name}", "http://127.0.0.1:1")
    return tmp_path / "store"


@pytest.fixture
def keychain(home, tmp_path, monkeypatch):
    """The machine has a keychain, whose secrets are the files in this folder. Without it, it has none."""
    (folder := tmp_path / "keychain").mkdir()
    monkeypatch.setenv("TEST_KEYCHAIN", str(folder))
    return folder


@pytest.fixture(scope="session")
def model(missing):
    """The name of the real embedding model, once it is on this machine."""
    from teamlore.search.embedder import DEFAULT_MODEL, ModelUnavailable, load_embedder

    try:
        load_embedder(DEFAULT_MODEL, download=True)
    except ModelUnavailable as error:
        missing(f"the embedding model ({error})")
    return DEFAULT_MODEL


@contextmanager
def running(missing, service, **options):
    try:
        started = service(**options)
    except ServiceMissingError as error:
        missing(str(error))
    with started:
        yield started


@pytest.fixture(scope="session")
def postgres(missing):
    """A real cluster that this worker's tests share. It does not sync to disk."""
    with running(missing, Postgres, quick=True) as cluster:
        yield cluster


@pytest.fixture
def own_postgres(missing):
    """A durable cluster that the test may stop and start."""
    with running(missing, Postgres, fsync=True, quick=True) as cluster:
        yield cluster


@pytest.fixture
def redis_server(missing):
    with running(missing, Redis) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request, home, monkeypatch):
    """Runs the test on each database. Ask for it before any fixture that opens the store."""
    if request.param == "sqlite":
        yield request.param
        return
    cluster = request.getfixturevalue("postgres")
    with cluster.scratch():
        monkeypatch.setenv("TEAMLORE_DATABASE_URL", cluster.new_database())
        yield request.param


@pytest.fixture
def on_postgres(home, postgres, monkeypatch):
    """The test's store is a PostgreSQL database, which this is the URL of."""
    with postgres.scratch():
        url = postgres.new_database()
        monkeypatch.setenv("TEAMLORE_DATABASE_URL", url)
        yield url


@pytest.fixture
def new_store(request, backend, tmp_path):
    """`new_store()` is the URL of another empty store of the current kind."""
    if backend == "postgresql":
        return request.getfixturevalue("postgres").new_database
    numbers = itertools.count(1)
    return lambda **_: f"sqlite:///{tmp_path / f'store-{next(numbers)}' / 'teamlore.db'}"


class Clock:
    """Moves a millisecond at each reading, and further when told to."""

    def __init__(self):
        self.now = datetime(2026, 3, 1, 9, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory_of(clock):
    """`memory_of("planner")` is that agent's memory; `memory_of()` is the administrator's."""
    opened = []

    def open_memory(agent=None, **options):
        opened.append(teamlore.Memory(agent=agent, **{"clock": clock, **options}))
        return opened[-1]

    yield open_memory
    for memory in opened:
        memory.close()


@pytest.fixture
def person(memory_of):
    return memory_of()


@pytest.fixture
def planner(memory_of):
    return memory_of("planner")


@pytest.fixture
def builder(memory_of):
    return memory_of("builder")


@pytest.fixture
def admin(clock):
    with teamlore.Admin(clock=clock) as admin:
        yield admin


@pytest.fixture
def server():
    """`server("--agent", "planner")` starts a real MCP server and shakes hands with it."""
    started = []

    def start(*arguments, **options):
        started.append(Wire(*arguments, **options))
        return started[-1]

    yield start
    for wire in started:
        wire.close()


@pytest.fixture
def serve():
    """`serve()` starts a real `teamlore serve` on the test's store."""
    started = []

    def start(*arguments, **options):
        started.append(Serving(*arguments, **options))
        return started[-1]

    yield start
    for serving in started:
        serving.close()


@pytest.fixture
def refusal():
    """`refusal(call, ...)` is the error that the call raises."""

    def raised_by(call, *arguments, **options):
        with pytest.raises(teamlore.TeamloreError) as raised:
            call(*arguments, **options)
        return raised.value

    return raised_by


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in its own process, and checks its exit code (None accepts any)."""

    def run(*arguments, code=0, env=None, cwd=tmp_path, stdin=""):
        done = forking.run(
            [sys.executable, "-m", "teamlore_cli", *map(str, arguments)],
            env={**os.environ, "COLUMNS": "120", **(env or {})},
            cwd=cwd,
            input=stdin,
        )
        assert code is None or done.returncode == code, (
            f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        )
        return Run(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def anvil(missing):
    """A real chain of the test's own, on loopback."""
    from tests.chains import Anvil

    with running(missing, Anvil) as node:
        yield node


@pytest.fixture
def deployed(anvil):
    """A funded rewards contract on `anvil`. For other terms, call `tests.chains.deploy_rewards`."""
    from tests.chains import deploy_rewards

    return deploy_rewards(anvil)


@pytest.fixture
def openrouter(home, monkeypatch):
    """A stand-in that the settings point at, with a secret. Ask for it before any fixture that reads them."""
    from tests.openrouter import OpenRouter

    stand_in = OpenRouter()
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    yield stand_in
    stand_in.close()


@pytest.fixture
def fake_arweave(home, monkeypatch):
    """A stand-in for Turbo and a gateway, which the settings point at."""
    from tests.arweave.fake import FakeArweave

    with closing(FakeArweave(monkeypatch.setenv)) as fake:
        yield fake


@pytest.fixture(scope="session")
def arlocal_node(missing):
    from tests.arweave.arlocal import Arlocal

    with running(missing, Arlocal) as node:
        yield node


@pytest.fixture
def arlocal(arlocal_node, fake_arweave):
    """The settings point at a real gateway, which this worker's tests share, and at `fake_arweave.turbo`."""
    fake_arweave.turbo.on_accept = arlocal_node.bundle
    fake_arweave.use(arlocal_node)
    return arlocal_node
