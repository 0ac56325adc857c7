"""Timing, synthetic tables and printing, shared by the benchmarks."""

import time

import numpy as np


def best_time(work, budget=3.0, most=7):
    """The fastest of several runs, and the last result. The machine's noise only ever adds time."""
    # BLAS threads spin for a moment after a call, and would slow whoever is timed next.
    time.sleep(0.2)
    times, started = [], time.perf_counter()
    while len(times) < most and time.perf_counter() - started < budget:
        begin = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - begin)
    return min(times), result


def factor_table(n, p, decay=1.0, dtype=np.float64, seed=0):
    """Up to 200 factors whose variances fall like 1/j^decay, plus noise and a mean of 3."""
    rng = np.random.default_rng(seed)
    rank = min(n, p, 200)
    sd = np.arange(1, rank + 1) ** (-decay / 2)
    axes = np.linalg.qr(rng.standard_normal((p, rank)))[0].T * sd[:, None]
    noise = 0.5 * sd[-1] / (1 + np.sqrt(p / n))
    table = np.empty((n, p), dtype)
    for start in range(0, n, 2000):
        rows = min(2000, n - start)
        table[start : start + rows] = (
            rng.standard_normal((rows, rank)) @ axes + noise * rng.standard_normal((rows, p)) + 3
        )
    return table


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.2f} s"


def print_header(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
