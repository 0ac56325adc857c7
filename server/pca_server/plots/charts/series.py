"""Rows in order of time: their scores, and the control chart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pca_server.plots.charts.outliers import Q_TITLE
from pca_server.plots.drawing.frame import Frame, Side, padded
from pca_server.plots.drawing.marks import Column, layer
from pca_server.plots.drawing.panel import Panel, Things
from pca_server.plots.drawing.style import BLUE, INK, VERMILION, Spec
from pca_server.plots.gather.scene import Scene
from pca_server.plots.gather.trace import Control, Run, Trace
from pca_server.wording.phrases import level

_SCORES_HEIGHT, _CONTROL_HEIGHT = 150, 200
_DOTTED_ROWS, _NAMED_ENDS = 60, 2
# With a row this many times its limit, the scale is logarithmic; it then goes down to this share of the limit.
_FAR, _FLOOR, _LARGEST_PLAIN = 10, 0.03, 1e5


def time_panel(scene: Scene, number: int) -> Panel:
    run, figure = scene.run, int(scene.slots([number])[0])
    trace = run.drawn(figure)
    frame = _frame(run, Side(scene.axes.name(number), padded(trace.y, 0.14)), _SCORES_HEIGHT)
    ends = 0 if scene.label_rows is not None or all(map(str.isdecimal, trace.names)) else _NAMED_ENDS
    things = _things(run, figure, trace, scene.axes.name(number), np.abs(trace.y), ends)
    notes = [*_thinning(run, trace), *scene.cautions([number])]
    layers = [*frame.lines(y=[0]), _curve(run, frame, trace)]
    return Panel(scene.axes.title(number), notes, frame, layers, things, is_wide=True)


def control_panels(control: Control) -> list[Panel]:
    watch = control.watch
    panels = [_control_panel(control, 0, "T²", "Hotelling's T² (distance within the components)", watch.t2_limit)]
    if np.nan_to_num(control.run.values[:, 1]).any():
        panels.append(_control_panel(control, 1, "Q", Q_TITLE, watch.q_limit))
    return panels


def _control_panel(control: Control, figure: int, name: str, title: str, limit: float | None) -> Panel:
    run = control.run
    trace = run.drawn(figure)
    top = max(float(trace.y.max(initial=0)), limit or 0) or 1
    side, shown = Side(name, (0, 1.15 * top)), trace
    notes = [f"Dashed: the {level(control.watch.confidence)} limit." if limit else "", *_thinning(run, trace)]
    if limit and top > _FAR * limit:
        side = Side(
            f"{name}, log scale",
            (_FLOOR * limit, 2 * top),
            "log",
            {"format": ",.3~r" if top < _LARGEST_PLAIN else ".3~g"},
        )
        shown = replace(trace, y=np.maximum(trace.y, _FLOOR * limit))
    frame = _frame(run, side, _CONTROL_HEIGHT)
    over = np.flatnonzero(trace.y > (limit or np.inf))
    mark = {"type": "point", "filled": True, "size": 14, "opacity": 1, "color": VERMILION}
    layers = [_curve(run, frame, shown), layer(mark, frame.position(), x=trace.x[over], y=trace.y[over])]
    layers += frame.lines(y=[limit] if limit else [], colour=VERMILION)
    blame = [("Beyond a limit, in", control.blame(trace.positions))]
    drawn, *hidden = _things(run, figure, trace, name, trace.y, 0, blame)
    things = [replace(drawn, y=shown.y), *hidden]
    if control.alarm is not None and np.isfinite(onset := run.times.values[run.positions == control.alarm]).all():
        layers.append(layer({"type": "rule", "color": INK}, {"x": frame.x.channel("x")}, x=onset))
        notes.append("Upright line: the first sustained alarm.")
    return Panel(title, notes, frame, layers, things, is_wide=True)


def _frame(run: Run, y: Side, height: float) -> Frame:
    times = run.times
    domain = padded(times.values, 0.015, None)
    x = Side(times.title, domain, "utc") if times.are_dates else Side(times.title, domain, ticks={"format": ".9~g"})
    return Frame(x, y, height, "x")


def _curve(run: Run, frame: Frame, trace: Trace) -> Spec:
    mark: Spec = {"type": "point", "filled": True, "size": 12, "color": BLUE}
    if run.times.is_one_series:
        mark = {"type": "line", "color": BLUE, "strokeWidth": 1, "strokeJoin": "round"}
        mark["point"] = len(trace.x) <= _DOTTED_ROWS and {"color": BLUE, "size": 18}
    return layer(mark, frame.position(), x=trace.x, y=trace.y)


def _thinning(run: Run, trace: Trace) -> list[str]:
    if len(trace.x) >= np.count_nonzero(np.isfinite(run.times.values + run.values[:, 0])):
        return []
    return [f"Of {len(run.positions):,} rows, the highest and the lowest in each stretch."]


def _things(
    run: Run,
    figure: int,
    trace: Trace,
    name: str,
    interest: Column,
    labelled: int,
    more: Sequence[tuple[str, Column]] = (),
) -> list[Things]:
    is_asked = np.isin(trace.positions, run.labelled)
    order, asked = np.lexsort((np.negative(interest), ~is_asked)), int(is_asked.sum())
    facts, others = [(name, trace.y), *more], run.others(figure, trace)
    return [
        Things(trace.x, trace.y, trace.names, facts, order, asked + labelled, asked, reach="x"),
        Things(others.x, others.y, others.names, [(name, others.y)], reach=""),
    ]
