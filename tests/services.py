"""Real PostgreSQL and Redis servers on loopback, for the tests and the benchmarks.

with Postgres() as cluster:
    url = cluster.new_database()
"""

import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

SERVICES = Path(__file__).parent.parent / ".services"
_PATIENCE = 60
_UNASSIGNED_PORTS = range(10_000, 32_768)


class ServiceMissingError(Exception):
    """A program is not on this machine. The message names it."""


def program(name):
    """The path of a program, or None: from $TEST_PROGRAMS, then what `make services` set up, then PATH."""
    given = os.environ.get("TEST_PROGRAMS")
    folders = [Path(given), Path(given) / "bin"] if given else []
    folders += [SERVICES.resolve() / "bin", *os.get_exec_path()]
    # Debian keeps PostgreSQL's server off the PATH.
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def _needed(name):
    if found := program(name):
        return Path(found)
    raise ServiceMissingError(f"{name} (run `make services`, or name its folder in TEST_PROGRAMS)")


def free_port():
    """Not one that the system hands out: another test could get it while its server is not yet up."""
    for _ in range(100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := secrets.choice(_UNASSIGNED_PORTS)))
            return port
    raise RuntimeError("No port is free on loopback.")


class _Service:
    """A server in a folder of its own. It runs from its creation until `close`."""

    def __init__(self, account, place=None):
        self.port = free_port()
        self.process = None
        self._account = account
        # Another user may not be able to enter this one's temporary folder.
        self.folder = Path(
            tempfile.mkdtemp(prefix="teamlore-test-", dir=place or ("/tmp" if account else None))
        )
        try:
            if account:
                os.chown(self.folder, account["user"], account["group"])
            self._create()
            self.start()
            self._check()
        except BaseException:
            self.close()
            raise

    def _check(self):
        pass

    def _create(self):
        pass

    def start(self):
        """Start it, always on the same port, and wait until it answers."""
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self._command(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._account,
            )
        deadline = time.monotonic() + _PATIENCE
        while not self._ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log}")
            time.sleep(0.02)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def _end(self, how):
        if self.process is not None:
            self.process.send_signal(how)
            self.process.wait(_PATIENCE)
            self.process = None

    def close(self):
        self._end(self._AT_ONCE)
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Postgres(_Service):
    """A cluster with a password and English collation. Other keywords are server settings.

    `quick` keeps its files in memory if there is room. They outlive a crash of the server all the same.
    """

    _AT_ONCE = signal.SIGQUIT
    user = "teamlore"

    def __init__(self, *, fsync=False, quick=False, **settings):
        self.programs = _needed("postgres").resolve().parent
        self.password = secrets.token_hex(12)
        self.settings = {"fsync": "on" if fsync else "off", **settings}
        self._numbers = itertools.count(1)
        self._databases = []
        self._template = None
        super().__init__(_unprivileged(), in_memory() if quick else None)

    def _create(self):
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        # Not the C locale, so that every test would notice an order that depends on it.
        command = [self.programs / "initdb", "-D", "data", "-U", self.user, "--pwfile=password", "--no-sync"]
        command += ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        command += ["--locale-provider=icu", "--icu-locale=en-US"]
        try:
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._account)
        except PermissionError:
            raise ServiceMissingError(
                f"a postgres that the user nobody may run, not {self.programs}"
            ) from None
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stderr}")

    def _check(self):
        if not self.sql("SELECT name FROM pg_available_extensions WHERE name = 'vector'"):
            raise ServiceMissingError(f"pgvector for the postgres in {self.programs}")

    def _command(self):
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        options = [f"--{name}={value}" for name, value in {**settings, **self.settings}.items()]
        return [self.programs / "postgres", "-D", "data", *options]

    def _ready(self):
        # The server writes its state on the last line of this file.
        try:
            lines = (self.folder / "data" / "postmaster.pid").read_text().split()
        except FileNotFoundError:
            return False
        return lines[:1] == [str(self.process.pid)] and lines[-1] in ("ready", "standby")

    def stop(self, mode="fast"):
        """The modes are pg_ctl's. After `immediate`, the next start recovers as from a crash."""
        self._end({"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])

    def url(self, database="postgres"):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, url=None):
        """Run a statement as the superuser, and return its rows."""
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, *, migrated=True, options=""):
        """The URL of an empty store or, if not `migrated`, of a blank database."""
        name = f"store_{next(self._numbers)}"
        template = self._migrated() if migrated else "template0"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template} {options}")
        self._databases.append(name)
        return self.url(name)

    def _migrated(self):
        from teamlore.store.database import Database

        if self._template is None:
            self.sql("DROP DATABASE IF EXISTS migrated")
            self.sql("CREATE DATABASE migrated TEMPLATE template0")
            Database(self.url("migrated")).close()
            self._template = "migrated"
        return self._template

    @contextmanager
    def scratch(self):
        """Drops the databases that are made inside the block."""
        before = len(self._databases)
        try:
            yield
        finally:
            while len(self._databases) > before:
                self.sql(f"DROP DATABASE IF EXISTS {self._databases.pop()} WITH (FORCE)")


class Redis(_Service):
    """A server that keeps nothing across a restart."""

    _AT_ONCE = signal.SIGKILL

    def __init__(self):
        self._program = _needed("redis-server")
        super().__init__({})

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def _command(self):
        (self.folder / "log").write_bytes(b"")
        return [self._program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def _ready(self):
        return "ready to accept connections" in self.log.lower()

    def stop(self):
        self._end(signal.SIGTERM)


def in_memory():
    """A roomy folder where a sync to disk takes no time, or None."""
    place = Path("/dev/shm")
    return place if place.is_dir() and shutil.disk_usage(place).free > 2 * 2**30 else None


def _unprivileged():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
