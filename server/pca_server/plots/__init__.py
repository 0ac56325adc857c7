"""Charts. Each is defined once, in Vega-Lite, and rendered as PNG, SVG or an interactive page."""
