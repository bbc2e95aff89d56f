"""`make services`: install the programs that the tests run, unless this machine has them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.services import SERVICES, Postgres, ServiceMissingError, program

PACKAGES = ("postgresql=18", "pgvector=0.8", "redis-server=8", "docker-compose=5", "caddy=2")
# As root, PostgreSQL runs as another user, who may not be able to enter the clone's folder.
FOR_ROOT = Path("/opt/teamlore-test-services")


def has_everything():
    if not all(map(program, ("redis-server", "docker-compose", "caddy"))):
        return False
    try:
        Postgres().close()
    except (ServiceMissingError, RuntimeError):
        return False
    return True


def main():
    if os.environ.get("TEST_PROGRAMS") or has_everything():
        return
    if not (micromamba := shutil.which("micromamba")):
        print("Without micromamba, tests that need a missing program are skipped by name.", file=sys.stderr)
        return
    prefix = FOR_ROOT if os.geteuid() == 0 else SERVICES
    action = "install" if (prefix / "conda-meta").exists() else "create"
    command = [micromamba, action, "-qy", "-p", prefix, "-c", "conda-forge", "--override-channels", *PACKAGES]
    if subprocess.run(command, umask=0o022).returncode:
        print("The programs were not installed, so their tests are skipped by name.", file=sys.stderr)
    elif prefix != SERVICES:
        SERVICES.unlink(missing_ok=True)
        SERVICES.symlink_to(prefix)


if __name__ == "__main__":
    main()
