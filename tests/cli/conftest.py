import io
import logging

import pytest

from teamlore_cli.main import run
from tests.conftest import Run
from tests.ledger.earning import books_of


@pytest.fixture
def rewards(capsys, monkeypatch, caplog):
    """`teamlore rewards`, as `cli` runs it but in this process, which has imported web3 already."""

    def command(*arguments, code=0, env=None, stdin=""):
        capsys.readouterr()
        with monkeypatch.context() as patch, caplog.at_level(logging.WARNING, "teamlore"):
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
            done = Run(run(["rewards", *map(str, arguments)]), *capsys.readouterr())
        assert done.code == code, done
        return done

    return command


@pytest.fixture
def books(clock):
    with books_of(clock) as books:
        yield books
