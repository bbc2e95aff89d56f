import pytest

from tests.ledger.earning import books_of


@pytest.fixture
def books(backend, clock):
    with books_of(clock) as books:
        yield books
