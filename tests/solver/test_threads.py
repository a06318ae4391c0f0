import threading

import pytest

from expression_transfer.solver.model.threads import in_parallel


def test_outcomes_keep_their_order_and_items_are_read_on_the_calling_thread():
    readers = set()

    def items():
        for number in range(100):
            readers.add(threading.current_thread())
            yield number

    assert list(in_parallel(lambda number: number**2, items())) == [number**2 for number in range(100)]
    assert readers == {threading.current_thread()}


def test_an_error_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda number: 1 / number, [2, 1, 0]))
