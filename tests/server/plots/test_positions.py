"""Positions read back from the drawn SVG, through its own tick labels, against the plain SVD."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.tables import csv_text, planted, reference

X = planted(40, 4, [5, 3, 2])
VALUES, AXES, SCORES = reference(X)
# Ticks are drawn on whole pixels.
PIXELS = 1


def place(element):
    return [float(number) for number in re.search(r"translate\((.*?),(.*?)\)", element.get("transform")).groups()]


class Drawing:
    def __init__(self, path):
        self._groups = list(ElementTree.parse(path).iterfind(".//{*}g"))
        ticks, labels = self._of("mark-rule role-axis-tick"), self._of("mark-text role-axis-label")
        self._lines = [
            np.polyfit(
                [place(tick)[side] for tick in ticks[side]],
                [float(label.text.replace("−", "-")) for label in labels[side]],
                1,
            )
            for side in (0, 1)
        ]
        self.tolerance = PIXELS * abs(self._lines[0][0])

    def is_the_right_way_up(self):
        """Pixels count from the top left."""
        return self._lines[0][0] > 0 > self._lines[1][0]

    def dots(self):
        return self._values([place(dot) for dot in self._of("mark-symbol role-mark")[0]])

    def curves(self):
        paths = [group[0].get("d") for group in self._of("mark-line role-mark")]
        return [self._values([pair.split(",") for pair in re.split("[ML]", path)[1:]]) for path in paths]

    def _of(self, kind):
        return [group for group in self._groups if group.get("class", "").startswith(kind)]

    def _values(self, pixels):
        return np.column_stack(list(map(np.polyval, self._lines, np.array(pixels, float).T)))


@pytest.fixture
def draw(tools, folder):
    model_id = tools.fit(text=csv_text(X, "abcd", list("uv") * 20, "group"))["model_id"]

    def drawn(**arguments):
        text = tools.plot(model_id=model_id, output_path="chart.svg", **arguments).text
        return Drawing(folder / "chart.svg"), text

    return drawn


@pytest.mark.parametrize("plane", [[1, 2], [3, 1]])
def test_each_row_is_drawn_at_its_scores(draw, plane):
    drawing, text = draw(kind="scores", components=plane)
    assert drawing.is_the_right_way_up()
    assert_allclose(drawing.dots(), SCORES[:, np.array(plane) - 1], atol=drawing.tolerance)
    for component in plane:
        order = np.argsort(SCORES[:, component - 1]) + 1
        assert re.search(rf"On PC{component}, the highest rows are '{order[-1]}', [^;]*; the lowest '{order[0]}'", text)


def test_each_arrow_ends_at_its_correlations(draw):
    drawing, _ = draw(kind="circle")
    correlations = np.corrcoef(X.T, SCORES[:, :2].T)[:4, 4:]
    assert drawing.is_the_right_way_up()
    assert_allclose(sorted(drawing.dots().tolist()), sorted(correlations.tolist()), atol=drawing.tolerance)


def test_each_ellipse_covers_95_percent_of_a_normal_group(draw):
    drawing, text = draw(kind="scores", color_by="group")
    for level, ring, scores in zip("uv", drawing.curves(), (SCORES[::2, :2], SCORES[1::2, :2]), strict=True):
        offsets = ring - scores.mean(axis=0)
        distances = (offsets @ np.linalg.inv(np.cov(scores.T)) * offsets).sum(axis=1)
        assert_allclose(distances, stats.chi2.ppf(0.95, 2), rtol=0.03)
        assert "'{}' ({:.3g}, {:.3g})".format(level, *scores.mean(axis=0)) in text
