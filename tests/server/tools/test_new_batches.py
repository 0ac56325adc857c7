"""pca_transform as a monitor: when a fault began and where, and how a batch has shifted."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.clients import Tools, warning
from tests.tables import autoregressive, planted, reference

RNG = np.random.default_rng(0)
PLANT = autoregressive(1100, 2, 0.8, RNG) @ RNG.standard_normal((2, 10)) + 0.5 * autoregressive(1100, 10, 0.5, RNG)
NAMES = [f"s{number}" for number in range(10)]


def saved(tools, values, name, newest_first=False):
    frame = pd.DataFrame(values, columns=NAMES)
    frame.insert(0, "time", pd.date_range("2024-01-01", periods=len(values), freq="h").astype(str))
    frame[:: -1 if newest_first else 1].to_csv(tools.folder / name, index=False)
    return name


@pytest.mark.parametrize("newest_first", [False, True])
def test_the_first_alarm_is_where_the_fault_began_and_names_its_sensor(tools, newest_first):
    model = {"model_id": tools.fit(path=saved(tools, PLANT[:600], "normal.csv"), n_components=2)["model_id"]}
    (tools.folder / "normal.csv").unlink()
    calm = Tools(tools.folder).transform(**model, path=saved(tools, PLANT[600:], "calm.csv"), confidence=0.99)
    assert ("first_alarm" in calm, warning(calm, "drift")) == (False, None)
    faulty = PLANT[600:].copy()
    faulty[200:, 7] += 5
    faulty[50, 2] += 100
    result = tools.transform(**model, path=saved(tools, faulty, "fault.csv", newest_first), confidence=0.99)
    row = 300 if newest_first else 201
    assert result["first_alarm"] == {"row": row, "name": "2024-01-09 08:00:00", "columns": ["s7"]}
    assert f"begins at row {row} ('2024-01-09 08:00:00'), mostly in 's7'" in result["summary"]
    assert "a 99% limit" in result["summary"]


def test_confidence_sets_both_kinds_of_limit(tools):
    x = planted(80, 5, [4, 2])
    model = {"model_id": tools.fit(data=x.tolist(), n_components=2)["model_id"], "confidence": 0.99}
    new, fitted = tools.transform(**model, data=x[:3].tolist()), tools.transform(**model)
    assert new["t2_limit"] == pytest.approx(2 * (80**2 - 1) / (80 * 78) * stats.f.ppf(0.99, 2, 78), rel=1e-5)
    assert fitted["t2_limit"] == pytest.approx(79**2 / 80 * stats.beta.ppf(0.99, 1, 77 / 2), rel=1e-5)
    assert fitted["expected_by_chance"] == pytest.approx(80 * (1 - 0.99**2), rel=1e-5)
    assert ("shift" in fitted, "first_alarm" in fitted) == (False, False)


@pytest.mark.parametrize("memory", [2**31, 2**21])
def test_shift_has_the_moments_of_the_new_scores_and_drift_says_them(folder, memory):
    tools, x = Tools(folder, memory), planted(42_000, 6, [5, 3])
    values, axes, _ = reference(x[:2000])
    new = 0.3 * x[2000:] - np.sqrt(values[0]) * axes[0]
    np.save(folder / "old.npy", x[:2000])
    np.save(folder / "new.npy", new)
    result = tools.transform(model_id=tools.fit(path="old.npy", n_components=2)["model_id"], path="new.npy")
    scores = (new - x[:2000].mean(axis=0)) @ axes[:2].T / np.sqrt(values[:2])
    assert_allclose([each["mean"] for each in result["shift"]], scores.mean(axis=0), rtol=1e-5)
    assert_allclose([each["variance_ratio"] for each in result["shift"]], scores.var(axis=0, ddof=1), rtol=1e-5)
    message = warning(result, "drift")["message"]
    assert f"{scores[:, 0].mean():+.2f} along PC1" in message
    assert "it is 9% in all" in message
    assert (result["input"].get("streamed", False), "The mean has moved" in result["summary"]) == (memory < 2**30, True)


def test_the_fitted_file_shows_no_drift_although_it_is_weighted_and_has_gaps(tools):
    frame = pd.DataFrame(planted(600, 4, [3]), columns=list("abcd"))
    frame["w"] = np.exp(frame.a / 3)
    frame.loc[::3, "b"] = np.nan
    frame.to_csv(tools.folder / "t.csv", index=False)
    result = tools.transform(model_id=tools.fit(path="t.csv", weight_column="w")["model_id"], path="t.csv")
    assert (abs(result["shift"][0]["mean"]) < 0.05, warning(result, "drift")) == (True, None)
