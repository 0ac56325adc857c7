"""The scree plot."""

import numpy as np

from pca_core.arrays import Array
from pca_core.inference.verdict import groups_of
from pca_server.plots.frame import Frame
from pca_server.plots.scene import Scene
from pca_server.plots.style import BLUE, CAUTION, GREY, INK, MUTED, Spec, heading, layer, tooltip
from pca_server.wording.phrases import percent

_FEWEST_BARS, _MOST_BARS = 10, 1000


def scree_chart(scene: Scene, width: float, height: float) -> Spec:
    model, kept = scene.model, scene.model.n_components
    fractions = model.spectrum[: min(max(kept + max(kept // 4, 3), _FEWEST_BARS), _MOST_BARS)] / model.total_variance
    numbers, cumulative = np.arange(1.0, len(fractions) + 1), np.cumsum(fractions)
    top = min(1.15 * cumulative[-1], 1.1)
    frame = Frame(
        (0.4, len(fractions) + 0.6),
        (0, top),
        width,
        height,
        "Component",
        f"Share of total {'inertia' if model.columns.has_shares else 'variance'}",
    )
    position = frame.position()
    position["x"]["axis"] |= {
        "format": "d",
        "tickMinStep": 1,
        "tickCount": min(len(numbers), 20) if len(numbers) <= 20 else 8,
        **({"values": numbers.tolist()} if len(numbers) <= 20 else {}),
    }
    position["y"]["axis"] |= {"format": ".3~%", "grid": True, "gridColor": "#EEF0F2"}
    texts = {
        "share": [percent(value) for value in fractions],
        "sum": [percent(min(value, 1)) for value in cumulative],
    }
    hover = {**position, "tooltip": tooltip(x="Component", share="Share", sum="Cumulative")}
    colour = {"condition": {"test": f"datum.x > {kept}", "value": GREY}, "value": BLUE}
    step = width / (len(fractions) + 0.2)
    layers = [
        layer(
            {"type": "bar", "width": min(0.86 * step, 70)},
            {**hover, "color": colour},
            x=numbers,
            y=fractions,
            **texts,
        ),
        layer(
            {
                "type": "line",
                "color": INK,
                "strokeWidth": 1.2,
                "point": {"color": INK, "size": 24} if step > 12 else False,
            },
            hover,
            x=numbers,
            y=cumulative,
            **texts,
        ),
    ]

    def words(x: Array, y: Array, text: list[str], **style: object) -> Spec:
        return layer(
            {"type": "text", "baseline": "bottom", "fontSize": 10, **style},
            {**position, "text": {"field": "text"}},
            x=x,
            y=y,
            text=text,
        )

    if step > 30:
        # The line starts on top of the first bar, so that bar's figure goes inside it.
        inside = int(fractions[0] / top * height > 24)
        layers.append(
            words(numbers[:inside], fractions[:inside], texts["share"][:inside], dy=17, color="white", fontSize=9.5)
        )
        layers.append(words(numbers[inside:], fractions[inside:], texts["share"][inside:], dy=-3))
    notes = ["Line: cumulative."]
    if kept < len(fractions):
        layers.append(
            layer({"type": "rule", "color": MUTED, "strokeDash": [4, 3]}, {"x": position["x"]}, x=[kept + 0.5])
        )
        notes[0] += f" Dashed: the cut ({kept} kept, {percent(cumulative[kept - 1])})."
    if groups := [group for group in groups_of(scene.verdict) if group[-1] <= len(fractions)]:
        first, last = (np.array([group[end] for group in groups], float) for end in (0, -1))
        level = fractions[first.astype(int) - 1] + 22 * top / height
        layers.append(
            layer(
                {"type": "rule", "color": CAUTION, "strokeWidth": 2},
                {**position, "x2": {"field": "end"}},
                x=first - 0.35,
                end=last + 0.35,
                y=level,
            )
        )
        wide = (last - first + 1) * step > 44
        layers.append(
            words(((first + last) / 2)[wide], level[wide], ["together"] * int(wide.sum()), dy=-3, color=CAUTION)
        )
        notes.append("Together: these axes mix from sample to sample.")
    return frame.panel(heading("Scree", [*notes, *scene.cautions(())], width), layers)
