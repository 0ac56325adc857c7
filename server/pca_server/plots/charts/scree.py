"""The scree plot, with the verdict on each axis and the advice on their number."""

import numpy as np

from pca_core.arrays import Array
from pca_core.inference.verdict import groups_of
from pca_server.plots.drawing.frame import Frame, Side
from pca_server.plots.drawing.marks import Column, layer
from pca_server.plots.drawing.panel import Key, Legend, Panel, Things
from pca_server.plots.drawing.style import BLUE, FAINT, GREY, HALO, INK, MUTED, ORANGE, SKY, Spec
from pca_server.plots.gather.scene import Scene
from pca_server.wording.phrases import percent
from pca_server.wording.pictures import advice_sentence

_FEWEST_BARS, _MOST_BARS, _BARS_BEYOND = 10, 200, 3
# More figures than this would run into each other in a narrow panel.
_MOST_FIGURES = 10
_STATUSES = {"clear": BLUE, "loose": SKY, "together": ORANGE, "unstable": MUTED, "unjudged": GREY, "not kept": FAINT}


def scree_panel(scene: Scene, height: float) -> Panel:
    model, advice = scene.model, scene.advice
    known = model.fractions if advice is None or len(advice.fractions) < len(model.fractions) else advice.fractions
    advised = advice.retention.recommended if advice else 0
    fractions = known[: min(max(max(model.n_components, advised) + _BARS_BEYOND, _FEWEST_BARS), _MOST_BARS)]
    numbers = np.arange(1, len(fractions) + 1)
    judged = {axis.component: axis.status for axis in scene.verdict}
    statuses = [
        judged.get(number, "unjudged" if number <= model.n_components else "not kept") for number in numbers.tolist()
    ]
    chance = advice.chance[: len(fractions)] if advice and advice.chance is not None else np.empty(0)

    ticks: Spec = {"format": "d", "tickMinStep": 1, "tickCount": min(len(numbers), 12)}
    share = f"Share of total {'inertia' if model.columns.has_shares else 'variance'}"
    top = 1.14 * max([fractions[0], *chance])
    frame = Frame(
        Side("Component", (0.4, len(fractions) + 0.6), ticks=ticks),
        Side(share, (0, top), ticks={"format": ".3~%"}),
        height,
        "",
    )
    keys = [Key(status, colour) for status, colour in _STATUSES.items() if status in statuses]
    scale = {"domain": [key.label for key in keys], "range": [key.colour for key in keys]}
    legend = {"title": None, "orient": "top-right", "symbolType": "square", "offset": 8}
    colour = {"field": "status", "type": "nominal", "scale": scale, "legend": legend}
    encoding = frame.position(x2={"field": "to"}, y2={"datum": 0}, color=colour)
    layers = [layer({"type": "rect"}, encoding, x=numbers - 0.42, to=numbers + 0.42, y=fractions, status=statuses)]
    notes = [advice_sentence(advice.retention, known) if advice else ""]
    if 0 < advised <= len(fractions):
        layers += frame.lines([advised + 0.5], colour=INK)
        notes[0] = f"{notes[0].removesuffix('.')} (dashed)."
    if len(chance):
        mark = {"type": "line", "color": MUTED, "strokeWidth": 1.5, "strokeDash": [1, 3], "strokeCap": "round"}
        layers.append(layer(mark, frame.position(), x=numbers[: len(chance)], y=chance))
        notes.append("Dotted: chance, by the test that shuffles the columns.")
    layers += _figures(frame, fractions) if len(fractions) <= _MOST_FIGURES else []
    layers += _brackets(scene, frame, fractions)

    shares, sums = ([percent(min(value, 1)) for value in values] for values in (fractions, np.cumsum(fractions)))
    facts: list[tuple[str, Column]] = [(share, shares), ("With those before", sums), ("Verdict", statuses)]
    things = Things(numbers, fractions, [f"PC{number}" for number in numbers], facts, reach="x")
    return Panel("Scree", [*notes, *scene.cautions(())], frame, layers, [things], Legend("", keys), leads=True)


def _figures(frame: Frame, fractions: Array) -> list[Spec]:
    texts = [f"{100 * value:.1f}" if value >= 0.0005 else "" for value in fractions]
    mark, encoding = {"type": "text", "baseline": "bottom", "dy": -2}, frame.position(text={"field": "text"})
    columns = {"x": np.arange(1, len(fractions) + 1), "y": fractions}
    # Over the line for chance, which may run through them.
    return [layer(look, encoding, (), text=texts, **columns) for look in ({**mark, **HALO}, mark)]


def _brackets(scene: Scene, frame: Frame, fractions: Array) -> list[Spec]:
    """Under each group of axes that hold only together, where there are several to tell apart."""
    groups = groups_of(scene.verdict)
    if len(groups) < 2:
        return []
    first, last = (np.array([min(group[end], len(fractions)) for group in groups]) for end in (0, -1))
    mark = {"type": "rule", "color": INK, "strokeWidth": 2, "yOffset": -5}
    return [layer(mark, frame.position(x2={"field": "to"}), x=first - 0.3, to=last + 0.3, y=np.zeros(len(groups)))]
