"""Limits keep their promise, a batch that has moved is told from one that has not, and a fault's start is found."""

import numpy as np
import pytest

from pca_core import fit
from pca_core.inference.alarms import first_alarm
from pca_core.inference.baseline import measure_baseline
from pca_core.inference.dependence import with_dependence
from pca_core.inference.limits import t2_limit
from pca_core.inference.monitor import Monitor
from pca_core.inference.shift import Batch, shift_findings
from pca_core.new_rows import project_new
from pca_core.runtime.rows import Block, rows_of
from tests.tables import autoregressive, planted


def monitored(x, count):
    model = with_dependence(fit(x, count), rows_of(x))
    return model, measure_baseline(model, rows_of(x))


def projected(model, x):
    return project_new(model, Block(x, range(len(x))))


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.98, 0.99])
def test_a_limit_flags_its_share_of_new_rows_at_any_confidence(confidence):
    rates = []
    for seed in range(6):
        x = planted(6000, 10, [5, 3], seed)
        model, baseline = monitored(x[:1000], 2)
        new = projected(model, x[1000:])
        rates.append(
            [
                np.mean(found > limit)
                for found, limit in zip((new.t2, new.q), baseline.limits(model, 2, confidence), strict=True)
            ]
        )
    assert np.mean(rates, axis=0) == pytest.approx(1 - confidence, rel=0.25)


def test_the_limits_hold_for_a_slow_process():
    """Taken as independent, these rows give twice the alarms."""
    rng, rates = np.random.default_rng(0), []
    for _ in range(8):
        x = autoregressive(2400, 20, 0.9, rng) + autoregressive(2400, 2, 0.95, rng) @ rng.standard_normal((2, 20))
        model, baseline = monitored(x[:400], 6)
        new = projected(model, x[400:])
        rates.append(
            [
                np.mean(found > limit)
                for found, limit in zip((new.t2, new.q), baseline.limits(model, 6, 0.95), strict=True)
            ]
        )
    assert np.mean(rates, axis=0).max() < 0.08


def test_a_slow_process_gets_a_wider_t2_limit_and_no_alarm_for_its_own_excursions():
    rng, rates, alarms = np.random.default_rng(1), [], 0
    for _ in range(10):
        x = autoregressive(2400, 2, 0.95, rng) @ rng.standard_normal((2, 6)) + autoregressive(2400, 6, 0.8, rng) / 3
        model, baseline = monitored(x[:400], 2)
        new, monitor = projected(model, x[400:]), Monitor(model, baseline, 2, 0.95)
        rates.append(
            [np.mean(new.t2 > limit) for limit in (baseline.limits(model, 2, 0.95)[0], t2_limit(model, 2, True))]
        )
        monitor.observe(new, Batch.of(new))
        alarms += monitor.alarm_rows(np.arange(2000)) is not None
    held_out, by_formula = np.mean(rates, axis=0)
    assert (held_out < 0.09 < by_formula, alarms <= 2) == (True, True)


def changed_batches(model, x):
    first, scores, centre = model.components[0], model.transform(x)[:, 0], model.columns.centre
    return {
        "unchanged": x,
        "moved along PC1": x + 0.5 * np.sqrt(model.explained_variance[0]) * first,
        "moved in one column": x + 0.5 * model.columns.sd * (np.arange(x.shape[1]) == 3),
        "half the spread": centre + (x - centre) / 2,
        "half the spread along PC1": x - np.outer(scores, first) / 2,
        "twice the spread": centre + (x - centre) * 2,
    }


@pytest.mark.parametrize(("n", "p", "count"), [(500, 8, 3), (300, 200, 10)])
def test_a_moved_mean_or_a_changed_spread_is_found_and_an_unchanged_batch_passes(n, p, count):
    found = {}
    for seed in range(10):
        x = planted(n + 500, p, [8, 4], seed)
        model, baseline = monitored(x[:n], count)
        for kind, rows in changed_batches(model, x[n:]).items():
            findings = shift_findings(Batch.of(projected(model, rows)), baseline)
            wanted = "MeanMoved" if "moved" in kind else "SpreadChanged" if "spread" in kind else ""
            found[kind] = found.get(kind, 0) + any(wanted in type(finding).__name__ for finding in findings)
    assert found.pop("unchanged") <= 1
    assert set(found.values()) == {10}


def test_a_mean_that_moves_a_little_in_every_column_is_found_outside_the_components():
    x = planted(4000, 200, [8, 4])
    model, baseline = monitored(x[:2000], 2)
    (finding,) = shift_findings(Batch.of(projected(model, x[2000:] + 1 / np.sqrt(200))), baseline)
    assert (finding.components, finding.columns, finding.sizes) == ((), (), pytest.approx([1], abs=0.15))


def run(**over):
    """200 rows within their limits, but for those named: r10=3 puts row 10 at three times its limit."""
    excess = np.full(200, 0.5)
    for row, times in over.items():
        excess[int(row[1:])] = times
    return excess


def test_an_alarm_needs_a_run_and_starts_where_that_does():
    assert first_alarm(run(r50=1e6, r51=1e6), 0.05, 1) is None
    assert first_alarm(run(**{f"r{row}": 1.5 for row in range(0, 200, 9)}), 0.05, 1) is None
    assert first_alarm(run(r50=20, r51=20, r52=20), 0.05, 1).tolist() == [50, 51, 52]
    fault = {f"r{row}": 1.5 for row in range(100, 108)}
    assert first_alarm(run(r20=1.2, r98=1.2, **fault), 0.05, 1)[0] == 100
    # Slow rows stay out that long by themselves.
    assert first_alarm(run(**fault), 0.05, 6) is None
