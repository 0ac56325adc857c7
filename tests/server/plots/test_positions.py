"""Positions read back from the drawn SVG, through its own tick labels, against the plain SVD."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.tables import csv_text, planted, reference

X, NAMES = planted(40, 12, [6, 3, 2]), list("abcdefghijkl")
VALUES, AXES, SCORES = reference(X)
# Ticks are drawn on whole pixels.
PIXELS = 1


def place(element):
    return [float(number) for number in re.search(r"translate\((.*?),(.*?)\)", element.get("transform")).groups()]


class Drawing:
    """Side 0 is across, and side 1 up."""

    def __init__(self, path):
        self._groups = list(ElementTree.parse(path).iterfind(".//{*}g"))
        self.words = " ".join(ElementTree.parse(path).getroot().itertext())

    def assert_at(self, found, expected, sides=(0, 1)):
        units = np.abs([self._scale(side)[0] for side in sides])
        assert np.shape(found) == np.shape(expected)
        assert np.abs(np.subtract(found, expected) / units).max() < PIXELS

    def is_the_right_way_up(self):
        """Pixels count from the top left."""
        return self._scale(0)[0] > 0 > self._scale(1)[0]

    def dots(self, layer=0):
        return self._values([place(dot) for dot in self._of("mark-symbol role-mark")[layer]])

    def curves(self):
        paths = [group[0].get("d") for group in self._of("mark-line role-mark")]
        return [self._values([pair.split(",") for pair in re.split("[ML]", path)[1:]]) for path in paths]

    def bar_ends(self, side):
        """The end of each bar that is further from zero."""
        boxes = np.array([re.split("[M,hv]", bar.get("d"))[1:5] for bar in self._of("mark-rect role-mark")[0]], float)
        ends = np.polyval(self._scale(side), [boxes[:, side], boxes[:, side] + boxes[:, side + 2]])
        return ends.sum(axis=0)

    def labels(self, side):
        return [label.text.rstrip("\u200b") for label in self._of("mark-text role-axis-label")[side]]

    def _scale(self, side):
        pixels = [place(tick)[side] for tick in self._of("mark-rule role-axis-tick")[side]]
        return np.polyfit(pixels, [float(label.replace("−", "-").rstrip("%")) for label in self.labels(side)], 1)

    def _of(self, kind):
        return [group for group in self._groups if group.get("class", "").startswith(kind)]

    def _values(self, pixels):
        return np.column_stack([np.polyval(self._scale(side), np.array(pixels, float)[:, side]) for side in (0, 1)])


@pytest.fixture
def draw(tools, folder):
    model_id = tools.fit(text=csv_text(X, NAMES, list("uv") * 20, "group"))["model_id"]

    def drawn(**arguments):
        text = tools.plot(model_id=model_id, output_path="chart.svg", overwrite=True, **arguments).text
        return Drawing(folder / "chart.svg"), text

    return drawn


@pytest.mark.parametrize("plane", [[1, 2], [3, 1]])
def test_each_row_is_drawn_at_its_scores(draw, plane):
    drawing, text = draw(kind="scores", components=plane)
    assert drawing.is_the_right_way_up()
    drawing.assert_at(drawing.dots(), SCORES[:, np.array(plane) - 1])
    for component in plane:
        order = np.argsort(SCORES[:, component - 1]) + 1
        assert re.search(rf"On PC{component}, the highest rows are '{order[-1]}', [^;]*; the lowest '{order[0]}'", text)


def test_each_arrow_ends_at_its_correlations(draw):
    drawing, _ = draw(kind="circle")
    correlations = np.corrcoef(X.T, SCORES[:, :2].T)[:12, 12:]
    assert drawing.is_the_right_way_up()
    drawing.assert_at(sorted(drawing.dots().tolist()), sorted(correlations.tolist()))


def test_each_ellipse_covers_95_percent_of_a_normal_group(draw):
    drawing, text = draw(kind="scores", color_by="group")
    for level, ring, scores in zip("uv", drawing.curves(), (SCORES[::2, :2], SCORES[1::2, :2]), strict=True):
        offsets = ring - scores.mean(axis=0)
        distances = (offsets @ np.linalg.inv(np.cov(scores.T)) * offsets).sum(axis=1)
        assert_allclose(distances, stats.chi2.ppf(0.95, 2), rtol=0.03)
        assert "'{}' ({:.3g}, {:.3g})".format(level, *scores.mean(axis=0)) in text


def test_the_scree_shows_shares_of_the_total_and_their_running_sum(draw):
    drawing, _ = draw(kind="scree")
    shares = 100 * VALUES[:10] / VALUES.sum()
    drawing.assert_at(drawing.bar_ends(1), shares, sides=[1])
    drawing.assert_at(drawing.curves()[0], np.c_[np.arange(1, 11), np.cumsum(shares)])


def test_each_bar_is_as_long_as_the_loading_beside_its_name(draw):
    drawing, _ = draw(kind="loadings", components=[2])
    loadings = dict(zip(NAMES, AXES[1] * VALUES[1] ** 0.5, strict=True))
    drawing.assert_at(drawing.bar_ends(0), [loadings[name] for name in drawing.labels(1)], sides=[0])


def test_a_biplots_arrows_are_the_loadings_times_the_stated_factor(draw):
    drawing, _ = draw(kind="biplot")
    factor = float(re.search(r"loadings × ([\d.]*\d)", drawing.words)[1])
    longest = max((AXES[:2] * VALUES[:2, None] ** 0.5).T.tolist(), key=np.linalg.norm)
    assert_allclose(drawing.dots(1)[0], np.multiply(longest, factor), rtol=0.05, atol=0.05)


def test_the_outlier_chart_has_t2_across_and_q_up(draw):
    drawing, _ = draw(kind="outliers")
    t2, q = (SCORES**2 / VALUES)[:, :5].sum(axis=1), (SCORES**2)[:, 5:].sum(axis=1)
    drawing.assert_at(drawing.dots(), np.c_[t2, q])


def test_a_gradients_correlations_are_those_of_the_column(draw):
    first, second = np.corrcoef(X[:, 2], SCORES[:, :2].T)[0, 1:]
    assert f"correlation is {first:.2f} with PC1 and {second:.2f} with PC2" in draw(kind="scores", color_by="c")[1]


def test_the_picture_itself_says_which_of_its_axes_are_doubtful(draw):
    assert "PC5 is unstable" in draw(kind="scores", components=[1, 5], color_by="group")[0].words
