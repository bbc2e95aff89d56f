import pytest

from teamlore.backups.backup import back_up
from teamlore.backups.restore import restore
from teamlore.settings import load_settings


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "teamlore.backup"


@pytest.fixture
def backed_up(file, clock):
    """`backed_up()` writes the configured store to `file`. Another path or store may be named."""
    return lambda path=file, url=None: back_up(load_settings(database_url=url), path, clock)


@pytest.fixture
def restored(file, clock):
    return lambda path=file, url=None, confirm=None: restore(
        load_settings(database_url=url), path, confirm, clock
    )
