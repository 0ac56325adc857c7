"""When a process left its limits and stayed out: a cumulative sum of the evidence, row by row (Page, 1954)."""

import math

import numpy as np

from pca_core.arrays import Array

# The share of rows over a limit while something is wrong. Faults that show less often than this are found late.
_FAULTY_RATE = 0.7
# The chance of an alarm in a whole run of ordinary rows.
_FALSE_ALARMS = 0.01
# A row just over its limit counts for this many, and one more for each doubling, up to the second.
_LIGHTEST_ROW, _HEAVIEST_ROW = 0.6, 4
# However far out, fewer rows than this are a spike.
_SUSTAINED_ROWS = 3


def first_alarm(excess: Array, ordinary_rate: float, inflation: float) -> Array | None:
    """The rows over a limit that raise the first alarm, from its onset on.

    `excess` is how many times its limit each row is, in order of time, and NaN for a row without values.
    """
    over = excess > 1
    if not over.any():
        return None
    ordinary_rate = min(ordinary_rate, _FAULTY_RATE / 2)
    threshold = math.log(len(excess) / _FALSE_ALARMS) * inflation
    weights = np.minimum(_LIGHTEST_ROW + np.log2(np.where(over, excess, 1)), _HEAVIEST_ROW)
    gains = np.minimum(math.log(_FAULTY_RATE / ordinary_rate) * weights, threshold / (_SUSTAINED_ROWS - 0.5))
    loss = math.log((1 - _FAULTY_RATE) / (1 - ordinary_rate))
    total = np.cumsum(np.where(over, gains, np.where(np.isnan(excess), 0, loss)))
    evidence = total - np.minimum.accumulate(np.minimum(total, 0))
    if evidence.max() < threshold:
        return None
    confirmed = int(np.argmax(evidence >= threshold))
    start = int(np.flatnonzero(evidence[:confirmed] == 0).max(initial=-1)) + 1
    rows = start + np.flatnonzero(over[start : confirmed + 1])
    # A lone row that chance put over the limit just before is not the onset.
    in_a_run = rows[_SUSTAINED_ROWS - 1 :] - rows[: 1 - _SUSTAINED_ROWS] == _SUSTAINED_ROWS - 1
    return np.asarray(rows[int(in_a_run.argmax()) :])
