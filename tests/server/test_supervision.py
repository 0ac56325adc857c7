"""Calls share one memory budget."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from pca_core.runtime.supervision import CancelledError
from pca_server.supervision import Call, MemoryBudget


def calls(count):
    budget = MemoryBudget(1000, lambda room: None)
    return budget, *(Call(budget) for _ in range(count))


def test_a_claim_that_does_not_fit_waits_and_a_small_one_does_not():
    budget, first, second, small = calls(3)
    first.reserve(995)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(second.reserve, 600)
        small.reserve(10)
        assert wait([waiting], timeout=0.2).not_done
        budget.release(first)
        waiting.result(timeout=10)


def test_a_waiting_call_can_be_cancelled():
    _, first, second = calls(2)
    first.reserve(900)
    second.cancelled.set()
    with pytest.raises(CancelledError):
        second.reserve(900)


def test_two_calls_that_both_want_more_do_not_deadlock():
    budget, *both = calls(2)

    def grow(call):
        call.reserve(900)
        budget.release(call)
        return call

    for call in both:
        call.reserve(400)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(grow, both, timeout=10)) == both


def test_a_call_that_claims_from_two_threads_is_still_seen_to_wait():
    budget, first, second = calls(2)
    first.reserve(300)
    second.reserve(500)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(first.reserve, 600)
        assert wait([large], timeout=0.1).not_done
        first.reserve(400)
        try:
            pool.submit(second.reserve, 700).result(timeout=5)
        finally:
            second.cancelled.set()
            budget.release(second)
        large.result(timeout=5)
