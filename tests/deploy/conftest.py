"""The files of deploy/, read by the programs that they are for."""

import json
import os
import re
import secrets
import subprocess
from pathlib import Path

import pytest

from tests.services import program

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def needed(missing):
    return lambda name: program(name) or missing(name)


@pytest.fixture
def filled_in():
    """What a user puts in .env."""
    return {
        "DOMAIN": "memory.example",
        "POSTGRES_PASSWORD": f"{secrets.token_hex(8)}@/:%",
        "REDIS_PASSWORD": secrets.token_hex(24),
        "TEAMLORE_EMBEDDING_MODEL": "none",
        "COMPOSE_PROFILES": "rewards",
        "TEAMLORE_SECRET_KEY": secrets.token_hex(32),
        "TEAMLORE_KEYSTORE_PASSWORD": secrets.token_hex(8),
        "TEAMLORE_REWARD_PERIOD_SECONDS": "1",
        "TEAMLORE_REWARD_SPEND_DAILY": "1000000",
    }


@pytest.fixture
def compose(needed, tmp_path):
    """`compose(values)` resolves the file with those values in the example's places. It needs no engine."""

    def resolve(values):
        text = (DEPLOY / ".env.example").read_text()
        for name, value in values.items():
            text, places = re.subn(f"^{name}=$", f"{name}={value}", text, flags=re.MULTILINE)
            assert places == 1, name
        (tmp_path / ".env").write_text(text)
        command = [needed("docker-compose"), "-f", DEPLOY / "compose.yaml", "--env-file", tmp_path / ".env"]
        return subprocess.run(
            [*command, "config", "--format", "json"],
            env={"HOME": os.environ["HOME"], "DOCKER_HOST": f"unix://{tmp_path}/no-engine"},
            capture_output=True,
            text=True,
        )

    return resolve


@pytest.fixture
def services(compose, filled_in):
    done = compose(filled_in)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.fixture
def stages():
    """The Dockerfile's stages, each a list of instructions with their arguments."""
    found = []
    for line in (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        if line.strip() and not line.startswith("#"):
            instruction, _, arguments = line.partition(" ")
            found += [[]] if instruction == "FROM" else []
            found[-1].append((instruction, arguments))
    return found
