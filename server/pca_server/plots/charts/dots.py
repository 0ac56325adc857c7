"""Rows as dots: their colours, their legend, their tooltips, and which of them get labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from pca_core.arrays import Array, largest
from pca_server.plots.drawing.frame import Frame
from pca_server.plots.drawing.marks import Column, distinct, layer, number, printable
from pca_server.plots.drawing.panel import Key, Legend, Things
from pca_server.plots.drawing.style import BLUE, COLOURS, GREY, INK, RAMP, SHAPES, Spec, ramp_steps
from pca_server.plots.gather.groups import Groups
from pca_server.plots.gather.points import Colouring, Points
from pca_server.plots.gather.scene import Scene

# Up to this many rows with names, or with only numbers, all get a label that fit. Of more names, the furthest do.
_ALL_NAMED, _ALL_NUMBERED, _FURTHEST = 80, 30, 12
_CROWD, _FURTHEST_OF_A_CROWD = 500, 5
# A row without a name is labelled if it lies this many times as far out as the tenth furthest.
_APART, _TENTH = 2, 10
# For up to so many dots, their size and opacity.
_LOOKS = ((100, 46, 0.9), (600, 26, 0.8), (np.inf, 13, 0.65))
# A group with under this share of the dots is drawn larger, as is a row that was added for being extreme.
_SMALL_SHARE, _NOTICED_SIZE = 0.03, 30
_FADED = "isolated !== null && datum.code !== isolated"
_NO_VALUE = "no value"


@dataclass(frozen=True)
class Dots:
    layer: Spec
    legend: Legend | None


def faded_unless_isolated(opacity: float) -> Spec:
    """For marks that have a group's `code`."""
    return {"condition": {"test": _FADED, "value": 0.06}, "value": opacity}


def group_colours(groups: Groups) -> list[str]:
    count = len(groups.names)
    return ramp_steps(count) if groups.are_steps else [COLOURS[place % len(COLOURS)] for place in range(count)]


def has_legend(groups: Groups) -> bool:
    """With more groups, colours repeat, and names stand at the centres instead."""
    return len(groups.names) <= len(COLOURS)


def dots(scene: Scene, frame: Frame, x: Array, y: Array, colouring: Colouring | None, plain: str = BLUE) -> Dots:
    size, opacity = next(look for most, *look in _LOOKS if len(x) <= most)
    mark: Spec = {"type": "point", "filled": True, "opacity": opacity, "color": plain, "invalid": None}
    is_noticed = ~scene.is_sampled
    # As the page zooms, small dots grow to the size of the largest.
    least = f"datum.noticed ? {_NOTICED_SIZE} : 0"
    mark["size"], encoding = {"expr": f"clamp({size} * enlarged, {least}, {_LOOKS[0][1]})"}, frame.position()
    if colouring is None:
        return Dots(layer(mark, encoding, x=x, y=y, noticed=is_noticed.astype(int)), None)
    if colouring.groups is None:
        channel, legend = _gradient(colouring)
        columns = {"noticed": is_noticed.astype(int), "value": colouring.values}
        return Dots(layer(mark, {**encoding, "color": channel}, (), x=x, y=y, **columns), legend)

    drawn = np.bincount(colouring.values + 1, minlength=len(colouring.groups.names) + 1)[colouring.values + 1]
    is_noticed = is_noticed | ((drawn < _SMALL_SHARE * len(x)) & has_legend(colouring.groups))
    channels, naming, legend = _by_group(colouring, colouring.groups)
    # What should be noticed goes on top.
    encoding |= {**channels, "opacity": faded_unless_isolated(opacity), "order": number("noticed")}
    return Dots(
        layer(mark, encoding, [naming], x=x, y=y, noticed=is_noticed.astype(int), code=colouring.values), legend
    )


def _gradient(colouring: Colouring) -> tuple[Spec, Legend]:
    known = colouring.values[np.isfinite(colouring.values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    stops, title = np.linspace(low, high, len(RAMP)).tolist(), printable(colouring.name)
    scale: Spec = {"range": RAMP, "domain": stops, "interpolate": "rgb"}
    channel = number("value", scale=scale, legend={"title": title})
    labels = [f"{stop:.4g}" for stop in stops]
    if colouring.dates is not None:
        labels = [
            (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=stop)).date().isoformat() for stop in stops
        ]
        channel["legend"] |= {"values": stops[::2], "labelExpr": "utcFormat(datum.value, '%Y-%m-%d')"}
    channel["condition"] = {"test": "datum.value === null", "value": GREY}
    return channel, Legend(title, list(map(Key, labels, RAMP)), is_gradient=True)


def _by_group(colouring: Colouring, groups: Groups) -> tuple[Spec, Spec, Legend]:
    """The channels, the transform that gives each dot its entry, and the legend."""
    looks = zip(groups.names, group_colours(groups), groups.counts.tolist(), strict=True)
    keys = [
        # With each round of the colours, the shapes move on by one more.
        Key(printable(name), colour, SHAPES[(code + code // len(COLOURS)) % len(SHAPES)], code, count)
        for code, (name, colour, count) in enumerate(looks)
    ]
    if (colouring.values < 0).any():
        keys.append(Key(_NO_VALUE, GREY, SHAPES[0], -1))
    entries = distinct([key.label if key.count is None else f"{key.label} ({key.count:,})" for key in keys])
    table = [{"key": key.code, "entry": entry} for key, entry in zip(keys, entries, strict=True)]
    naming = {"lookup": "code", "from": {"data": {"values": table}, "key": "key", "fields": ["entry"]}}
    title = printable(colouring.name)
    field = {"field": "entry", "type": "nominal", "legend": {"title": title} if has_legend(groups) else None}
    channels = {
        "color": {**field, "scale": {"domain": entries, "range": [key.colour for key in keys]}},
        "shape": {**field, "scale": {"domain": entries, "range": [key.shape for key in keys]}},
    }
    return channels, naming, Legend(title, keys)


def row_facts(scene: Scene, points: Points, plane: Sequence[int]) -> list[tuple[str, Column]]:
    scores = [(scene.axes.name(number), points.scores[:, number - 1]) for number in plane]
    return [*scores, ("T²", points.t2), *([("Q", points.q)] if points.q.any() else [])]


def row_things(
    scene: Scene,
    x: Array,
    y: Array,
    plane: Sequence[int],
    colouring: Colouring | None,
    interest: Array,
    labelled: int,
    colour: str = INK,
) -> Things:
    """`labelled` of the most interesting get a label, unless label_rows says which."""
    points = scene.points
    facts = row_facts(scene, points, plane)
    if colouring and colouring.groups is None:
        facts.append((printable(colouring.name), colouring.dates or colouring.values))
    if any(scene.blamed):
        facts.append(("Beyond a limit, in", scene.blamed))
    is_asked = np.isin(points.positions, scene.labelled[0])
    order, asked = np.lexsort((-interest, ~is_asked)), int(is_asked.sum())
    codes = colouring.values if colouring and colouring.groups else None
    count = labelled if scene.label_rows is None else asked
    return Things(x, y, points.names, facts, order, count, asked, colour, codes=codes)


def labels_worth_having(names: Sequence[str], distances: Array) -> int:
    if not all(map(str.isdecimal, names)):
        return len(names) if len(names) <= _ALL_NAMED else _FURTHEST if len(names) <= _CROWD else _FURTHEST_OF_A_CROWD
    if len(names) <= _ALL_NUMBERED:
        return len(names)
    return int(np.count_nonzero(distances > _APART * distances[largest(distances, _TENTH)[-1]]))


def undrawn_things(scene: Scene, plane: Sequence[int], x: Array, y: Array) -> Things:
    assert scene.undrawn
    return Things(x, y, scene.undrawn.names, row_facts(scene, scene.undrawn, plane), reach="")
