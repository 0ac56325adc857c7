"""Positions read back from a drawn SVG, through its own tick labels."""

import re
from xml.etree import ElementTree

import numpy as np

# Ticks are drawn on whole pixels.
PIXELS = 1


def place(element):
    return [float(number) for number in re.search(r"translate\((.*?),(.*?)\)", element.get("transform")).groups()]


def text_of(element):
    return " ".join(element.itertext()).replace("\u200b", "")


def drawn(tools, model_id, panel=0, **arguments):
    """The drawing of one panel, and the reading."""
    text = tools.plot(model_id=model_id, output_path="chart.svg", overwrite=True, **arguments).text
    return Drawing((tools.folder / "chart.svg").read_text("utf-8"), panel), text


class Drawing:
    """Side 0 is across, and side 1 up."""

    def __init__(self, svg, panel=0):
        self.root = ElementTree.fromstring(svg)
        panels = [
            group
            for group in self.root.iterfind(".//{*}g")
            if re.search(r"concat_\d+_concat_\d+_group", group.get("class", ""))
        ]
        self.n_panels, self._groups = len(panels), list(panels[panel].iterfind(".//{*}g"))
        self.words = text_of(self.root)

    def assert_at(self, found, expected, sides=(0, 1)):
        units = np.abs([self._scale(side)[0] for side in sides])
        assert np.shape(found) == np.shape(expected)
        assert np.abs(np.subtract(found, expected) / units).max() < PIXELS

    def assert_among(self, found, expected):
        """Each of the expected places has a mark."""
        units = np.abs([self._scale(side)[0] for side in (0, 1)])
        assert np.abs((found[:, None] - expected) / units).max(axis=2).min(axis=0).max() < PIXELS

    def is_the_right_way_up(self):
        """Pixels count from the top left."""
        return self._scale(0)[0] > 0 > self._scale(1)[0]

    def aspect(self):
        return abs(self._scale(0)[0] / self._scale(1)[0])

    def dots(self, layer=0, colour=None):
        marks = [dot for dot in self._of("mark-symbol role-mark")[layer] if colour in (None, dot.get("fill"))]
        return self._values([place(dot) for dot in marks])

    def colours(self, layer=0):
        return [dot.get("fill") for dot in self._of("mark-symbol role-mark")[layer]]

    def curves(self):
        paths = [group[0].get("d") for group in self._of("mark-line role-mark")]
        return [self._values([pair.split(",") for pair in re.split("[ML]", path)[1:]]) for path in paths]

    def rules(self, side):
        """Where the lines that run right across the other side stand."""
        lines = [line for group in self._of("mark-rule role-mark") for line in group]
        across = [line for line in lines if float(line.get("xy"[side] + "2")) == 0]
        return np.polyval(self._scale(side), [place(line)[side] for line in across])

    def bar_ends(self, side):
        """The end of each bar that is further from zero."""
        boxes = np.array([re.split("[M,hv]", bar.get("d"))[1:5] for bar in self.bars()], float)
        ends = np.polyval(self._scale(side), [boxes[:, side], boxes[:, side] + boxes[:, side + 2]])
        return ends.sum(axis=0)

    def bars(self):
        return list(self._of("mark-rect role-mark")[0])

    def names(self, layer=-1):
        """The labels of the marks."""
        layers = self._of("mark-text role-mark")
        return [text_of(label) for label in layers[layer]] if layers else []

    def label_boxes(self):
        """In pixels: each label's middle, and half its width if it were all digits."""
        labels = self._of("mark-text role-mark")[-1]
        return np.array([[*place(label), 3 * len(label.text)] for label in labels])

    def legend(self):
        """Each entry's colour, in their order."""
        labels, symbols = self._of("mark-text role-legend-label"), self._of("mark-symbol role-legend-symbol")
        return {text_of(label[0]): symbol[0].get("fill") for label, symbol in zip(labels, symbols, strict=True)}

    def _scale(self, side):
        pixels = [place(tick)[side] for tick in self._of("mark-rule role-axis-tick")[side]]
        labels = [text_of(label) for label in self._of("mark-text role-axis-label")[side]]
        known = [(pixel, label) for pixel, label in zip(pixels, labels, strict=True) if label]
        numbers = [float(label.replace("−", "-").replace(",", "").rstrip("%")) for _, label in known]
        return np.polyfit([pixel for pixel, _ in known], numbers, 1)

    def _of(self, kind):
        return [group for group in self._groups if group.get("class", "").startswith(kind) and len(group)]

    def _values(self, pixels):
        return np.column_stack([np.polyval(self._scale(side), np.array(pixels, float)[:, side]) for side in (0, 1)])
