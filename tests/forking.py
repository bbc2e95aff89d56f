"""Real Python processes that start in a tenth of the time, as forks of one that has done the imports.

`popen` and `run` stand in for those of `subprocess`. The process has its own environment, folder, streams,
signals and exit code. Use `subprocess` itself where the start or the imports are what is tested.
"""

import gc
import inspect
import json
import os
import runpy
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from importlib import import_module

_IMPORTED = (
    *("alembic.command", "alembic.config", "psycopg", "sqlalchemy.dialects.postgresql", "uvicorn"),
    *("teamlore.admin", "teamlore.local", "teamlore.remote", "teamlore.search.service"),
    *("teamlore.formats.reading", "teamlore.snapshots.service", "teamlore_api.serving"),
    *("teamlore_cli.main", "teamlore_cli.rendering", "teamlore_mcp.stdio", "teamlore_publisher.chain"),
)
_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ")
_parent = None


@contextmanager
def allowed():
    """Outside this block, as in a benchmark, and off Linux, every process is a new interpreter."""
    global _parent
    _parent = _Parent() if sys.platform == "linux" else None
    try:
        yield
    finally:
        parent, _parent = _parent, None
        if parent:
            parent.close()


def popen(command, *, env=None, **options):
    """`command` is this Python, then `-m MODULE`, `-c PROGRAM` or a script, then arguments."""
    env = dict(os.environ if env is None else env)
    forks = _parent and _read_at_start(env) == _read_at_start(_parent.environment)
    return (_Fork if forks else subprocess.Popen)([*map(str, command)], env=env, **options)


def run(command, *, input="", timeout=300, **options):
    """Wait for it, and keep its output as text."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with popen(command, encoding="utf-8", **pipes, **options) as process:
        try:
            out, err = process.communicate(input, timeout)
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


class _Parent:
    """The process that forks. It starts at the first request."""

    def __init__(self):
        self.environment = dict(os.environ)
        self._starting = threading.Lock()
        self._process = None

    def ask(self, request, streams):
        """Returns a socket that gives the new process's id, and then its exit code."""
        with self._starting:
            if self._process is None:
                self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                with theirs:
                    # Pipes, because each fork keeps what Python has learnt of its streams.
                    self._process = subprocess.Popen(
                        [sys.executable, "-P", __file__, str(theirs.fileno())],
                        env=self.environment,
                        pass_fds=[theirs.fileno()],
                        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
                    )
                assert self._requests.recv(16), self._process.stderr.read().decode()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            socket.send_fds(self._requests, [json.dumps(request).encode()], [theirs.fileno(), *streams])
        return ours

    def close(self):
        if self._process:
            self._requests.close()
            self._process.communicate()


class _Fork(subprocess.Popen):
    def _execute_child(self, *arguments):
        given = inspect.signature(super()._execute_child).bind(*arguments).arguments
        ends = (given[name] for name in ("p2cread", "c2pwrite", "errwrite"))
        env = {name: os.fspath(value) for name, value in given["env"].items()}
        request = {"command": self.args[1:], "env": env, "cwd": os.path.realpath(given["cwd"] or ".")}
        self._news = _parent.ask(request, [own if end == -1 else end for own, end in enumerate(ends)])
        pipes = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        self._close_pipe_fds(*(given[name] for name in pipes))
        self.pid = int(self._news.recv(16))

    def poll(self):
        return self._code_within(0)

    def wait(self, timeout=None):
        if self._code_within(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def _code_within(self, seconds):
        if self.returncode is None:
            waiting = select.poll()
            waiting.register(self._news, select.POLLIN)
            if waiting.poll(None if seconds is None else max(seconds, 0) * 1000):
                # Left unread, since another thread may be waiting too.
                self.returncode = int(self._news.recv(16, socket.MSG_PEEK))
        return self.returncode

    def __del__(self):
        if news := getattr(self, "_news", None):
            news.close()


def _serve(requests):
    """Returns only in a new process, with its request."""
    requests.send(b"ready")
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 2**20, 4)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not message:
            os._exit(0)
        if os.fork() == 0:
            requests.close()
            _fork_and_report(*descriptors)
            return json.loads(message)
        for descriptor in descriptors:
            os.close(descriptor)


def _fork_and_report(news, *streams):
    """Returns only in the new process. This one stays, because only a parent learns an exit code."""
    for own, stream in enumerate(streams):
        os.dup2(stream, own)
        os.close(stream)
    if pid := os.fork():
        try:
            os.closerange(0, 3)
            os.write(news, b"%d" % pid)
            os.write(news, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    os.close(news)


def _become(command, env, cwd):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path.insert(0, cwd)
    match command:
        case ["-m", module, *arguments]:
            sys.argv = ["-m", *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", program, *arguments]:
            sys.argv = ["-c", *arguments]
            exec(compile(program, "<string>", "exec"), {"__name__": "__main__"})
        case [script, *_]:
            sys.argv = command
            runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    for name in _IMPORTED:
        import_module(name)
    # Or each fork's collector would touch, and so copy, all that was imported.
    gc.freeze()
    _become(**_serve(socket.socket(fileno=int(sys.argv[1]))))
