"""Only the dots are a sample. What a chart or its text states is of every row."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.clients import Tools
from tests.drawings import drawn
from tests.tables import reference

N, RNG = 50_000, np.random.default_rng(0)
X = RNG.lognormal(0, 0.7, (N, 2)) @ RNG.standard_normal((2, 5)) + 0.3 * RNG.standard_normal((N, 5))
GROUPS = RNG.choice(["east", "north"], N).astype("U8")
GROUPS[RNG.choice(N, 23, replace=False)] = ["eight"] * 8 + ["fifteen"] * 15
TEAMS = stats.rankdata(X[:, 0]).astype(int) * 24 // (N + 1)
VALUES, _, SCORES = reference(X)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("large") / "data").mkdir()
    tools = Tools(folder)
    others = {"group": GROUPS, "team": [f"t{team}" for team in TEAMS], "outcome": X[:, 0] ** 3}
    pl.DataFrame(X, list("abcde")).with_columns(**{k: pl.Series(v) for k, v in others.items()}).write_parquet(
        tools.folder / "t.parquet"
    )
    return tools, tools.fit(path="t.parquet", exclude=["outcome"], n_components=2)["model_id"]


def test_the_ends_that_are_named_are_the_true_ends_and_are_drawn(large):
    drawing, text = drawn(*large, kind="scores")
    for axis in 0, 1:
        order = np.argsort(SCORES[:, axis])
        highest, lowest = ("'{}', '{}' and '{}'".format(*(rows + 1)) for rows in (order[:-4:-1], order[:3]))
        assert f"On PC{axis + 1}, the highest rows are {highest}; the lowest {lowest}." in text
        drawing.assert_among(drawing.dots(), SCORES[order[[0, -1]], :2])
    assert "a random 2,000 of 50,000 rows" in drawing.words


def test_small_groups_keep_their_dots_counts_centres_and_ellipses(large):
    drawing, text = drawn(*large, kind="scores", color_by="group")
    names, counts = np.unique(GROUPS, return_counts=True)
    assert list(drawing.legend()) == [f"{name} ({count:,})" for name, count in zip(names, counts, strict=True)]
    for name, colour, ring in zip(names, drawing.legend().values(), drawing.curves(), strict=True):
        own = SCORES[name == GROUPS, :2]
        assert "'{}' ({:.3g}, {:.3g})".format(name, *own.mean(axis=0)) in text
        offsets = ring - own.mean(axis=0)
        assert_allclose((offsets @ np.linalg.inv(np.cov(own.T)) * offsets).sum(axis=1), 5.99, rtol=0.1)
        if len(own) < 20:
            drawing.assert_at(drawing.dots(colour=colour), own)


def test_many_equal_groups_are_shown_by_their_centres(large):
    drawing, text = drawn(*large, kind="scores", color_by="team")
    drawing.assert_at(drawing.dots(1), np.array([SCORES[team == TEAMS, :2].mean(axis=0) for team in range(24)]))
    assert ("largest" in text + drawing.words, "t0" in drawing.names()) == (False, True)


def test_a_gradients_correlation_and_a_histogram_count_every_row(large):
    drawing, text = drawn(*large, kind="scores", components=[1], color_by="outcome")
    assert f"correlation is {np.corrcoef(X[:, 0] ** 3, SCORES[:, 0])[0, 1]:.2f} with PC1" in text
    drawing.assert_at(drawing.bar_ends(1), np.histogram(SCORES[:, 0], len(drawing.bars()))[0], sides=[1])


def test_outliers_are_counted_and_named_as_the_diagnosis_does(large):
    tools, model_id = large
    found, text = tools.diagnose(model_id=model_id, checks=["outliers"]), drawn(*large, kind="outliers")[1]
    assert re.search(r"[\d,]+ of 50,000 rows exceed.*?\)\.", found["summary"])[0] in text
    assert f"The worst: '{np.argmax((SCORES**2 / VALUES)[:, :2].sum(axis=1)) + 1}'" in text


def test_a_long_series_keeps_its_peaks_and_the_rows_that_are_named(large):
    drawing, _ = drawn(*large, kind="time", components=[2], label_rows=["777"])
    rows = np.array([SCORES[:, 1].argmax(), SCORES[:, 1].argmin(), 776])
    drawing.assert_among(drawing.curves()[0], np.c_[rows + 1, SCORES[rows, 1]])
    assert drawing.names() == ["777"]


def test_label_rows_brings_its_rows_into_the_sample_and_labels_only_them(large):
    drawing, _ = drawn(*large, kind="scores", label_rows=["7", "4999*"])
    rows = np.array([7, 4999, *range(49990, 50000)])
    assert sorted(map(int, drawing.names())) == rows.tolist()
    drawing.assert_among(drawing.dots(-1), SCORES[rows - 1, :2])
    tools, model_id = large
    assert "Name fewer" in tools.refusal("invalid_argument", "plot", model_id=model_id, label_rows=["1*"])
