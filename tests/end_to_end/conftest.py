import pytest

from tests.end_to_end.operating import Processes
from tests.serving import UNLIMITED

# A period is a second, in which each layer pays up to 100 tokens, and one earner up to 25.
POLICY = {"PERIOD_SECONDS": "1", "MEMORY_DAILY": "8640000", "SPEND_DAILY": "8640000"}


@pytest.fixture
def site(on_postgres, redis_server, openrouter, serve, monkeypatch):
    """`teamlore serve` on PostgreSQL and Redis. The test's other processes have the same settings."""
    policy = {f"TEAMLORE_REWARD_{name}": value for name, value in POLICY.items()}
    for name, value in {"TEAMLORE_REDIS_URL": redis_server.url, **policy, **UNLIMITED}.items():
        monkeypatch.setenv(name, value)
    return serve()


@pytest.fixture
def processes(site, anvil, tmp_path):
    """They end before the services that they use."""
    started = Processes(tmp_path)
    yield started
    started.close()


@pytest.fixture
def elsewhere(tmp_path):
    """`elsewhere(name)` is the settings of a machine that has neither the store nor its secret."""
    unset = dict.fromkeys(("TEAMLORE_DATABASE_URL", "TEAMLORE_REDIS_URL", "TEAMLORE_SECRET_KEY"), "")
    return lambda name: {"TEAMLORE_HOME": str(tmp_path / name), **unset}
