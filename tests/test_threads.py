import pytest
from threadpoolctl import threadpool_info

from fewlabel.threads import map_chunks, map_threads, serial_blas


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_results_keep_their_order_even_when_calls_nest():
    def inner(offset):
        return sum(map_chunks(lambda rows: sum(range(100)[rows]), 100, 7, 20)) + offset

    assert map_threads(inner, range(40), 20) == [4950 + offset for offset in range(40)]


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda number: 1 / number, [3, 2, 1, 0, 5], 2)


def test_the_blas_limit_is_lifted_afterwards():
    before = blas_threads()
    with serial_blas(), serial_blas():
        assert 1 in blas_threads()
    assert blas_threads() == before
