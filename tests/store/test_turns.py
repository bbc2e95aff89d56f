"""The order in which one process's threads get to write."""

import time

import pytest

from teamlore.store.turns import BusyError, Turns


def until_in_line(turns, count):
    deadline = time.monotonic() + 60
    while len(turns._queue("ours")._line) < count:
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.mark.parametrize("turns", [Turns(None, one_writer=True), Turns(10, one_writer=False)])
def test_writers_go_in_order_of_asking_and_one_that_gives_up_holds_nobody_up(turns, threads):
    written = []

    def write(name, patience=60):
        with turns.to_write(patience, "ours"):
            written.append(name)

    with turns.to_write(60, "ours"):
        for number in range(5):
            threads.submit(write, number)
            until_in_line(turns, number + 2)
            with pytest.raises(BusyError, match="other writes"):
                write("impatient", 0.01)
        assert written == []
    write("the first, again")

    assert written == [0, 1, 2, 3, 4, "the first, again"]
