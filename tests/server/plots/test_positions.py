"""Positions read back from the drawn SVG, against the plain SVD."""

import re

import numpy as np
import pandas as pd
import prince
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.drawings import drawn
from tests.tables import csv_text, planted, reference

X, NAMES = planted(40, 12, [6, 3, 2]), list("abcdefghijkl")
VALUES, AXES, SCORES = reference(X)
LOADINGS = AXES.T * VALUES**0.5


@pytest.fixture
def model_id(tools):
    return tools.fit(text=csv_text(X, NAMES, list("uv") * 20, "group"))["model_id"]


@pytest.fixture
def draw(tools, model_id):
    return lambda **arguments: drawn(tools, model_id, **arguments)


@pytest.mark.parametrize("plane", [[1, 2], [3, 1]])
def test_each_row_is_drawn_at_its_scores_on_equal_scales(draw, plane):
    drawing, text = draw(kind="scores", components=plane)
    assert (drawing.is_the_right_way_up(), drawing.aspect()) == (True, pytest.approx(1, abs=0.01))
    drawing.assert_at(drawing.dots(), SCORES[:, np.array(plane) - 1])
    for component in plane:
        order = np.argsort(SCORES[:, component - 1]) + 1
        assert re.search(rf"On PC{component}, the highest rows are '{order[-1]}', [^;]*; the lowest '{order[0]}'", text)


def test_each_arrow_ends_at_its_correlations(draw):
    drawing, _ = draw(kind="circle")
    assert drawing.is_the_right_way_up()
    drawing.assert_at(drawing.dots(), np.corrcoef(X.T, SCORES[:, :2].T)[:12, 12:])


def test_each_ellipse_covers_95_percent_of_a_normal_group_in_its_colour(draw):
    drawing, text = draw(kind="scores", color_by="group")
    for level, ring, scores in zip("uv", drawing.curves(), (SCORES[::2, :2], SCORES[1::2, :2]), strict=True):
        offsets = ring - scores.mean(axis=0)
        distances = (offsets @ np.linalg.inv(np.cov(scores.T)) * offsets).sum(axis=1)
        assert_allclose(distances, stats.chi2.ppf(0.95, 2), rtol=0.03)
        assert np.abs(offsets[:-1].mean(axis=0)).max() < 0.05
        assert "'{}' ({:.3g}, {:.3g})".format(level, *scores.mean(axis=0)) in text
        drawing.assert_at(drawing.dots(colour=drawing.legend()[f"{level} (20)"]), scores)


def test_the_scree_shows_the_shares_the_verdict_the_advice_and_chance(tools, model_id, draw):
    drawing, text = draw(kind="scree")
    diagnosis, shares = tools.diagnose(model_id=model_id), 100 * VALUES[:10] / VALUES.sum()
    drawing.assert_at(drawing.bar_ends(1), shares, sides=[1])
    statuses = [axis["status"] for axis in diagnosis["verdict"]] + ["not kept"] * 5
    assert [bar.get("fill") for bar in drawing.bars()] == [drawing.legend()[status] for status in statuses]
    advice = diagnosis["retention"]
    drawing.assert_at(drawing.rules(0), [advice["recommended"] + 0.5], sides=[0])
    assert f"advise {advice['recommended']} components" in text

    rng = np.random.default_rng(0)
    shuffled = np.array([reference(rng.permuted(X, axis=0))[0][:10] for _ in range(300)])
    assert_allclose(drawing.curves()[0][:, 1], 100 * np.quantile(shuffled, 0.95, axis=0) / VALUES.sum(), atol=1)


def test_each_bar_is_as_long_as_the_loading_beside_its_name_in_the_files_order(draw):
    drawing, _ = draw(kind="loadings", components=[2])
    assert drawing.names() == NAMES
    drawing.assert_at(drawing.bar_ends(0), LOADINGS[:, 1], sides=[0])


def test_a_biplots_arrows_are_the_strongest_loadings_times_the_stated_factor(tools):
    x = planted(60, 29, [9, 3])
    values, axes, _ = reference(x)
    loadings = (axes.T * values**0.5)[:, :2]
    drawing, _ = drawn(tools, tools.fit(data=x.tolist())["model_id"], kind="biplot")
    factor = float(re.search(r"loadings × ([\d.]*\d), for the 12 strongest", drawing.words)[1])
    drawing.assert_at(drawing.dots(1), factor * loadings[np.argsort(-np.hypot(*loadings.T))[:12]])


def test_the_outlier_chart_has_t2_across_and_q_up_with_the_limits_of_the_diagnosis(tools, model_id, draw):
    drawing, _ = draw(kind="outliers")
    t2, q = (SCORES**2 / VALUES)[:, :5].sum(axis=1), (SCORES**2)[:, 5:].sum(axis=1)
    drawing.assert_at(drawing.dots(), np.c_[t2, q])
    limits = tools.diagnose(model_id=model_id)["outliers"]
    drawing.assert_at([*drawing.rules(0), *drawing.rules(1)], [limits["t2_limit"], limits["q_limit"]])


def test_a_gradients_correlations_are_those_of_the_column(draw):
    first, second = np.corrcoef(X[:, 2], SCORES[:, :2].T)[0, 1:]
    drawing, text = draw(kind="scores", color_by="c")
    assert f"correlation is {first:.2f} with PC1 and {second:.2f} with PC2" in text
    green = [int(re.findall(r"\d+", colour)[1]) for colour in drawing.colours()]
    assert stats.spearmanr(green, X[:, 2])[0] > 0.98


def test_the_picture_itself_says_which_of_its_axes_are_doubtful(draw):
    assert "PC5 is unstable" in draw(kind="scores", components=[1, 5], color_by="group")[0].words


def test_one_component_is_a_histogram_over_its_dots(draw):
    drawing, _ = draw(kind="scores", components=[2])
    drawing.assert_at(drawing.bar_ends(1), np.histogram(SCORES[:, 1], len(drawing.bars()))[0], sides=[1])
    drawing.assert_at(drawing.dots()[:, 0], SCORES[:, 1], sides=[0])


def test_rotated_scores_and_arrows_are_those_of_the_other_tools(tools, model_id, draw):
    scores = np.array(tools.transform(model_id=model_id, rotation="oblimin")["scores"])
    drawing, _ = draw(kind="scores", rotation="oblimin", components=[2, 3])
    drawing.assert_at(drawing.dots(), scores[:, 1:3])
    drawing, _ = draw(kind="circle", rotation="oblimin")
    drawing.assert_at(drawing.dots(), np.corrcoef(X.T, scores[:, :2].T)[:12, 12:])
    assert "RC2 (" in drawing.words


def test_what_was_not_fitted_is_drawn_apart_where_it_belongs(tools):
    table = csv_text(X, NAMES, np.where(SCORES[:, 0] > 0, "u", "v").tolist(), "group")
    model_id = tools.fit(text=table, exclude=["l"], exclude_rows=["39", "40"])["model_id"]
    _, axes, scores = reference(X[:38, :11])
    drawing, _ = drawn(tools, model_id, kind="circle")
    drawing.assert_at(drawing.dots(1), np.corrcoef(X[:38, 11], scores[:, :2].T)[:1, 1:])
    drawing, _ = drawn(tools, model_id, kind="scores")
    drawing.assert_at(drawing.dots(0), (X[38:, :11] - X[:38, :11].mean(axis=0)) @ axes[:2].T)
    is_u = SCORES[:38, 0] > 0
    drawing.assert_among(drawing.dots(2), np.array([scores[is_u, :2].mean(axis=0), scores[~is_u, :2].mean(axis=0)]))
    assert {"group=u", "group=v", "39", "40"} <= set(drawing.names())


def test_levels_lie_at_their_coordinates_and_a_copy_of_one_lies_on_it(tools):
    answers = pd.DataFrame(np.array(list("xyz"))[np.digitize(X[:, :5], [-0.7, 0.7])]).add_prefix("q")
    text = answers.assign(copy=answers["q0"]).to_csv(index=False)
    drawing, _ = drawn(tools, tools.fit(text=text, method="mca", exclude=["copy"])["model_id"], kind="circle")
    theirs = prince.MCA(2, engine="scipy").fit(answers).column_coordinates(answers).to_numpy()
    drawing.assert_among(np.abs(drawing.dots()), np.abs(theirs))
    drawing.assert_among(np.abs(drawing.dots(1)), np.abs(theirs[:3]))


def test_clusters_are_those_of_pca_cluster(tools, folder, model_id, draw):
    tools.cluster(model_id=model_id, n_clusters=3, components=[2, 3], output_path="clusters.csv")
    labels = pd.read_csv(folder / "clusters.csv")["cluster"].to_numpy()
    drawing, text = draw(kind="scores", clusters=3, cluster_components=[2, 3])
    for number, (entry, colour) in enumerate(drawing.legend().items(), 1):
        assert entry == f"{number} ({np.sum(labels == number)})"
        drawing.assert_at(drawing.dots(colour=colour), SCORES[labels == number, :2])
    assert "cuts through one cloud" in text


def test_scores_against_time_go_by_the_dates(tools):
    years = np.random.default_rng(0).permutation(40) + 1970
    model_id = tools.fit(text=csv_text(X, NAMES, list(map(str, years)), "year"))["model_id"]
    drawing, _ = drawn(tools, model_id, 1, kind="time", components=[1, 3])
    drawing.assert_at(drawing.curves()[0], np.c_[years, SCORES[:, 2]][np.argsort(years)])


def test_the_control_chart_has_the_figures_and_the_alarm_of_pca_transform(tools):
    x = planted(500, 6, [5, 3])
    model_id, new = tools.fit(data=x[:350].tolist(), n_components=2)["model_id"], x[350:].copy()
    new[100:, 2] += 6
    batch = {"data": new.tolist(), "confidence": 0.99}
    checked = tools.transform(model_id=model_id, **batch)
    values, axes, _ = reference(x[:350])
    scores = (new - x[:350].mean(axis=0)) @ axes.T
    for panel, name, expected in (0, "t2", (scores**2 / values)[:, :2].sum(1)), (1, "q", (scores**2)[:, 2:].sum(1)):
        drawing, text = drawn(tools, model_id, panel, kind="control", **batch)
        drawing.assert_at(drawing.curves()[0], np.c_[np.arange(1, 151), expected])
        drawing.assert_at([*drawing.rules(0), *drawing.rules(1)], [101, checked[f"{name}_limit"]])
    assert len(drawing.dots()) == np.sum(expected > checked["q_limit"])
    assert "alarm begins at row 101, mostly in 'x3'" in text
