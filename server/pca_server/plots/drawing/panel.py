"""One chart, of no particular size. The picture and the page both draw it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pca_core.arrays import Array
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import Column
from pca_server.plots.drawing.style import INK, Spec


@dataclass(frozen=True)
class Things:
    """Marks that have names. They get labels, and on the page they can be pointed at and found."""

    x: Array
    y: Array
    names: Sequence[str]
    # The heading and the values of each line of the tooltip. A line whose value is "" is left out.
    facts: Sequence[tuple[str, Column]] = ()
    # Their places, in the order in which they get labels; and how many do until the page is zoomed.
    order: Array = field(default_factory=lambda: np.empty(0, np.intp))
    labelled: int = 0
    # The first so many were asked for by name: they are ringed, and labelled even where there is no room.
    asked: int = 0
    colour: str = INK
    is_bold: bool = False
    # Labels prefer the side away from the origin.
    outwards: bool = False
    # Each one's group, as in the legend.
    codes: Array | None = None
    # Curves and bars answer to the pointer anywhere across them. Rows that are not drawn can only be found.
    reach: Literal["xy", "x", "y", ""] = "xy"


@dataclass(frozen=True)
class Key:
    """An entry of a legend."""

    label: str
    colour: str
    shape: str = "square"
    # Of the group that it isolates.
    code: int | None = None
    count: int | None = None


@dataclass(frozen=True)
class Legend:
    """As the page shows it. In a picture Vega draws its own."""

    title: str
    keys: Sequence[Key]
    # The keys are then stops along it.
    is_gradient: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    notes: Sequence[str]
    frame: Frame
    layers: Sequence[Spec]
    # The earlier get their labels first.
    things: Sequence[Things] = ()
    legend: Legend | None = None
    # Further places that labels should leave clear, one x and y a row.
    obstacles: Array = field(default_factory=lambda: np.empty((0, 2)))
    # It takes a row of the figure to itself; or its row comes first.
    is_wide: bool = False
    leads: bool = False
