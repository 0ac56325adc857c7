"""The look that all charts share."""

from typing import Any

Spec = dict[str, Any]

# Okabe and Ito's palette, then four of Paul Tol's. Shapes repeat what the colours say.
COLOURS = [
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222", "#999933"),
    *("#332288", "#882255", "#44AA99", "#661100"),
]
SHAPES = ["circle", "triangle-up", "square", "diamond", "triangle-down", "cross"]
# Viridis without its ends, which vanish on a dark or a white ground.
RAMP = ["#5B2A86", "#3B62A3", "#21918C", "#5EC962", "#DDC11B"]
BLUE, VERMILION, ORANGE, SKY = COLOURS[0], COLOURS[1], COLOURS[4], COLOURS[5]
# For what was not fitted. It is dark enough for text.
GREEN = "#00754F"
PAPER, INK, MUTED, GREY, FAINT = "#FFFFFF", "#1F2328", "#59636E", "#A9AFB7", "#D9DDE2"
# What the page draws in their place under a dark theme. The others serve for both.
DARK = {
    PAPER: "#15181D",
    INK: "#E6EAEF",
    MUTED: "#A7B0BA",
    GREY: "#737C87",
    FAINT: "#3A414A",
    BLUE: "#3D9BE0",
    VERMILION: "#F07D2B",
    SKY: "#A5D8F7",
    GREEN: "#3CC794",
    "#222222": "#DDDDDD",
    "#332288": "#8F7FF0",
    "#882255": "#D2558F",
    "#661100": "#C4705C",
    RAMP[0]: "#9160C9",
    RAMP[1]: "#5580C9",
}
# No text is smaller.
FONT_SIZE = 11
# Behind text that lies over marks.
HALO: Spec = {"color": PAPER, "stroke": PAPER, "strokeWidth": 3, "strokeJoin": "round", "opacity": 0.85}

CONFIG: Spec = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "background": PAPER,
    "aria": False,
    "view": {"stroke": FAINT},
    "axis": {
        "grid": False,
        "domain": False,
        "tickColor": GREY,
        "labelColor": MUTED,
        "labelFontSize": FONT_SIZE,
        "labelFlush": False,
        "labelOverlap": "parity",
        "labelSeparation": 6,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 6,
    },
    "legend": {
        "labelColor": INK,
        "labelFontSize": FONT_SIZE,
        "labelLimit": 260,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleLimit": 240,
        "symbolOpacity": 1,
        "symbolSize": 60,
        "gradientLength": 140,
        "offset": 12,
    },
    "title": {
        "anchor": "start",
        "frame": "group",
        "fontSize": 13,
        "color": INK,
        "subtitleColor": MUTED,
        "subtitleFontSize": FONT_SIZE,
        "subtitlePadding": 4,
        "offset": 7,
    },
    "text": {"fontSize": FONT_SIZE, "color": INK},
    "concat": {"spacing": 26},
}


def ramp_steps(count: int) -> list[str]:
    """Evenly along the ramp, for levels that have an order."""
    stops = [bytes.fromhex(colour[1:]) for colour in RAMP]

    def step(share: float) -> str:
        place = min(int(share * (len(stops) - 1)), len(stops) - 2)
        part = share * (len(stops) - 1) - place
        mixed = (round(low + part * (high - low)) for low, high in zip(stops[place], stops[place + 1], strict=True))
        return "#" + bytes(mixed).hex().upper()

    return [step(place / max(count - 1, 1)) for place in range(count)]
