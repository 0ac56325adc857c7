"""A panel's coordinates, at whatever size it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.drawing.marks import layer
from pca_server.plots.drawing.style import GREY, Spec

# Pixels to the left of the plot: room for ticks of seven characters, and the title.
MARGIN = 66
# Beyond these sizes, ticks are written with exponents.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-3, 1e6
# A map is at least this many pixels high, and has this share of its extent around it.
LOWEST_MAP, _MAP_MARGIN = 270, 0.08


@dataclass(frozen=True)
class Side:
    title: str
    domain: tuple[float, float]
    # With utc, values are milliseconds since 1970.
    scale: Literal["linear", "sqrt", "log", "utc"] = "linear"
    # Properties of the axis. None for no axis.
    ticks: Spec | None = field(default_factory=dict)

    def share(self, values: Array) -> Array:
        """How far along they lie, from 0 to 1."""
        stretch = {"sqrt": np.sqrt, "log": np.log}.get(self.scale, np.positive)
        low, high = stretch(self.domain)
        return np.asarray((stretch(values) - low) / (high - low))

    def channel(self, name: str) -> Spec:
        return {"field": name, "type": "temporal" if self.scale == "utc" else "quantitative"}

    def definition(self, name: str) -> Spec:
        """The channel with its scale and axis, which one layer gives for all."""
        scale = {"domain": list(map(float, self.domain)), "nice": False, "type": self.scale}
        axis: Spec = {"title": self.title or None, "tickCount": 6}
        if self.scale != "utc" and not _SMALLEST_PLAIN < max(map(abs, self.domain)) < _LARGEST_PLAIN:
            axis["format"] = ".3~g"
        return {**self.channel(name), "scale": scale, "axis": None if self.ticks is None else axis | self.ticks}

    def widened(self, length: float) -> "Side":
        middle = sum(self.domain) / 2
        return replace(self, domain=(middle - length / 2, middle + length / 2))

    @property
    def length(self) -> float:
        return self.domain[1] - self.domain[0]


@dataclass(frozen=True)
class Frame:
    x: Side
    y: Side
    # In pixels. None for a map, on which a unit is as long across as up, so that distances are true.
    height: float | None = None
    # The sides along which the page can zoom.
    zooms: Literal["xy", "x", ""] = "xy"
    margin: float = MARGIN

    @classmethod
    def map_of(cls, places: Array, titles: Sequence[str]) -> "Frame":
        """Around the origin and these places, one x and y a row."""
        return cls(
            Side(titles[0], padded(places[:, 0], _MAP_MARGIN)), Side(titles[1], padded(places[:, 1], _MAP_MARGIN))
        )

    def natural_height(self, width: float, tallest: float) -> float:
        """Of a map."""
        return round(max(min(self.y.length / self.x.length * width, width, tallest), LOWEST_MAP))

    def fitted(self, width: float, height: float) -> "Frame":
        if self.height:
            return self
        unit = max(self.x.length / width, self.y.length / height)
        return replace(self, x=self.x.widened(unit * width), y=self.y.widened(unit * height))

    def position(self, **more: Any) -> Spec:
        """The encoding of the fields x and y."""
        return {"x": self.x.channel("x"), "y": self.y.channel("y"), **more}

    def scales(self) -> Spec:
        """A layer that draws nothing."""
        encoding = {"x": self.x.definition("x"), "y": self.y.definition("y")}
        return {"data": {"values": []}, "mark": "rule", "encoding": encoding}

    def lines(self, x: Sequence[float] = (), y: Sequence[float] = (), colour: str = GREY) -> list[Spec]:
        """Dashed, right across the panel."""
        mark, position = {"type": "rule", "color": colour, "strokeDash": [4, 3]}, self.position()
        return [layer(mark, {side: position[side]}, (), **{side: list(at)}) for side, at in (("x", x), ("y", y)) if at]


def padded(values: Array, share: float = 0.09, around: float | None = 0) -> tuple[float, float]:
    """A domain for the values, which also takes in `around`."""
    values = values if around is None else np.append(values, around)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = share * (high - low) or 1
    return low - margin, high + margin
