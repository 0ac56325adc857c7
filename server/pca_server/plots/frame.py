"""A panel's coordinates, and labels placed in it without overlap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.style import FONT_SIZE, GREY, INK, Spec, layer, number, printable

_DIRECTIONS = np.array([(0, -1), (1, 0), (-1, 0), (0, 1), (0.8, -0.8), (-0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)])
_DISTANCES = (5, 15, 28)


@dataclass(frozen=True)
class Frame:
    x: tuple[float, float]
    y: tuple[float, float]
    width: float
    height: float
    x_title: str
    y_title: str
    # Square-root axes leave room for the bulk of the rows beside a few extreme ones.
    roots: bool = False

    @classmethod
    def equal_scales(
        cls, x: Array, y: Array, width: float, heights: tuple[float, float], x_title: str, y_title: str
    ) -> "Frame":
        """A unit is as long on one axis as on the other, so that distances are true."""
        (left, right), (low, high) = padded(x), padded(y)
        height = round(float(np.clip(width * (high - low) / (right - left), *heights)))
        unit = max((right - left) / width, (high - low) / height)
        across, up = (unit * width - (right - left)) / 2, (unit * height - (high - low)) / 2
        return cls((left - across, right + across), (low - up, high + up), width, height, x_title, y_title)

    def position(self, **more: Any) -> Spec:
        """The encoding of the fields x and y."""

        def axis(field: str, domain: tuple[float, float], title: str, length: float) -> Spec:
            size = max(map(abs, domain))
            ticks = {
                "title": title,
                "tickCount": max(round(length / 70), 3),
                **({} if 1e-3 < size < 1e7 else {"format": ".3~g"}),
            }
            scale = {
                "domain": list(map(float, domain)),
                "nice": False,
                "zero": False,
                "type": "sqrt" if self.roots else "linear",
            }
            return number(field, scale=scale, axis=ticks)

        return {
            "x": axis("x", self.x, self.x_title, self.width),
            "y": axis("y", self.y, self.y_title, self.height),
            **more,
        }

    def pixels(self, x: Array, y: Array) -> Array:
        def along(values: Array, domain: tuple[float, float]) -> Array:
            values, (low, high) = (np.sqrt(values), np.sqrt(domain)) if self.roots else (values, domain)
            return np.asarray((values - low) / (high - low))

        return np.column_stack([along(x, self.x) * self.width, (1 - along(y, self.y)) * self.height])

    def lines(self, x: Sequence[float], y: Sequence[float], colour: str = GREY) -> list[Spec]:
        """Dashed, right across the panel."""
        mark, position = (
            {"type": "rule", "color": colour, "strokeDash": [4, 3], "clip": True},
            self.position(),
        )
        return [
            layer(mark, {axis: position[axis]}, **{axis: np.array(at)}) for axis, at in (("x", x), ("y", y)) if len(at)
        ]

    def panel(self, title: Spec, layers: Sequence[Spec]) -> Spec:
        return {"title": title, "width": self.width, "height": self.height, "layer": list(layers)}


def padded(values: Array, share: float = 0.09) -> tuple[float, float]:
    low, high = min(float(values.min()), 0), max(float(values.max()), 0)
    margin = share * (high - low) or 1
    return low - margin, high + margin


class Labeller:
    """Places labels in order of importance. One that finds no free spot is left out."""

    def __init__(self, frame: Frame, marks: Array) -> None:
        """`marks` are pixels that labels should not cover."""
        self._frame, self._marks = frame, marks
        self._boxes = np.empty((0, 4))

    def place(
        self,
        x: Array,
        y: Array,
        names: Sequence[str],
        colour: str = INK,
        outwards: bool = False,
        bold: bool = False,
    ) -> list[Spec]:
        frame, placed = self._frame, []
        centre = frame.pixels(np.zeros(1), np.zeros(1))[0]
        for row, anchor in enumerate(frame.pixels(x, y)):
            text = printable(names[row])
            half = np.array([_text_width(text) * (1.08 if bold else 1) / 2 + 1.5, FONT_SIZE / 2 + 1])
            offsets = np.concatenate([_DIRECTIONS * distance + np.sign(_DIRECTIONS) * half for distance in _DISTANCES])
            boxes = np.hstack([anchor + offsets - half, anchor + offsets + half])
            inside = (boxes[:, :2] >= 1).all(axis=1) & (boxes[:, 2:] <= (frame.width - 1, frame.height - 1)).all(axis=1)
            overlaps = (boxes[:, None, :2] < self._boxes[:, 2:]) & (boxes[:, None, 2:] > self._boxes[:, :2])
            taken = (overlaps[..., 0] & overlaps[..., 1]).any(axis=1)
            near = self._marks[(np.abs(self._marks - anchor) < 2 * half + _DISTANCES[-1] + 4).all(axis=1)]
            covered = (np.abs(near - (anchor + offsets)[:, None]) < half + 2.5).all(axis=2).sum(axis=1)
            cost = np.repeat([0, 1, 2], len(_DIRECTIONS)) + 3 * np.minimum(covered, 4) + np.arange(len(boxes)) / 100
            if outwards and (length := np.linalg.norm(anchor - centre)):
                cost -= 0.9 * np.tile(_DIRECTIONS @ (anchor - centre) / length, len(_DISTANCES))
            cost[~inside | taken] = np.inf
            if np.isfinite(cost[best := int(cost.argmin())]):
                self._boxes = np.vstack([self._boxes, boxes[best]])
                reach = (
                    _DIRECTIONS[best % len(_DIRECTIONS)]
                    * _DISTANCES[best // len(_DIRECTIONS)]
                    * (best >= len(_DIRECTIONS))
                )
                placed.append((x[row], y[row], text, *offsets[best], *reach))
        if not placed:
            return []
        xs, ys, texts, dx, dy, reach_x, reach_y = zip(*placed, strict=True)
        at = {"x": np.array(xs), "y": np.array(ys)}
        leader = {
            "type": "rule",
            "color": "#8A9099",
            "strokeWidth": 0.6,
            "clip": True,
            "x2Offset": {"expr": "datum.dx"},
            "y2Offset": {"expr": "datum.dy"},
        }
        mark = {
            "type": "text",
            "color": colour,
            "dx": {"expr": "datum.dx"},
            "dy": {"expr": "datum.dy"},
            "clip": True,
            "fontWeight": "bold" if bold else "normal",
        }
        halo = {**mark, "stroke": "white", "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.8}
        words = {**at, "text": texts, "dx": np.array(dx), "dy": np.array(dy)}
        return [
            layer(
                leader,
                frame.position(x2={"field": "x"}, y2={"field": "y"}),
                **at,
                dx=np.array(reach_x),
                dy=np.array(reach_y),
            ),
            *(
                layer(style, frame.position(text={"field": "text"}), **words)
                for style in [halo] * (len(self._marks) > 400) + [mark]
            ),
        ]


def _text_width(text: str) -> float:
    """Near enough for Arial, erring wide."""
    return FONT_SIZE * sum(
        1
        if ord(letter) > 0x2000 or letter in "MWm@%"
        else 0.3
        if letter in "iljt.,:;'|!() fI"
        else 0.72
        if letter.isupper()
        else 0.57
        for letter in text
    )
