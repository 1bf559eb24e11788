import pytest

from hpfin_kernels.threads import thread_count, thread_map


def test_results_come_in_order_from_a_bounded_look_ahead():
    taken = []
    results = thread_map(lambda n: n * n, (taken.append(n) or n for n in range(10**6)))
    assert [next(results) for _ in range(5)] == [0, 1, 4, 9, 16]
    assert len(taken) <= 5 + 4 * thread_count()


def test_a_task_may_itself_map():
    assert list(thread_map(lambda n: sum(thread_map(abs, range(n))), range(50))) == [
        sum(range(n)) for n in range(50)
    ]


def test_a_tasks_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda n: 1 / n, range(-20, 20)))
