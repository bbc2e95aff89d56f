import pytest

from tests.serving import PASSWORD


@pytest.fixture
def key(admin):
    """A lead's key in the default workspace."""
    return admin.create_agent("lead", role="lead").key


@pytest.fixture
def owner(admin):
    """The address of an administrator of the default workspace, whose password is PASSWORD."""
    return admin.create_person("owner@example.com", password=PASSWORD).email
