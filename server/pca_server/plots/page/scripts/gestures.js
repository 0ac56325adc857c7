// Mouse, touch and keys, turned into a chart's own terms: pixels of its plot.

const ZOOM_STEP = 1.6;
// A press that moves further than this is a drag. A finger may miss its mark by more than a mouse.
const TAP_PIXELS = 5;
const REACH = { mouse: 14, pen: 18, touch: 28 };
const KEY_PAN_PIXELS = 60;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function listen(surface, chart) {
  const pressed = new Map();
  let travelled = 0;
  const pointAt = (event) => chart.pointAt(chart.pixelsOf(event), REACH[event.pointerType] ?? REACH.mouse);

  surface.onpointerdown = (event) => {
    if (event.button) return;
    pressed.set(event.pointerId, chart.pixelsOf(event));
    travelled = pressed.size > 1 ? Infinity : 0;
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    const [before, now] = [pressed.get(event.pointerId), chart.pixelsOf(event)];
    if (!before) return pointAt(event);
    pressed.set(event.pointerId, now);
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const other = [...pressed.values()].find((place) => place !== now);
    travelled += distance(before, now);
    if (other) chart.zoom(distance(now, other) / (distance(before, other) || 1), other);
    else if (travelled > TAP_PIXELS) chart.pan(now[0] - before[0], now[1] - before[1]);
  };
  surface.onpointerup = (event) => {
    if (pressed.delete(event.pointerId) && travelled <= TAP_PIXELS) pointAt(event);
  };
  surface.onpointercancel = (event) => pressed.delete(event.pointerId);
  surface.onpointerleave = (event) => event.pointerType === "mouse" && chart.point(null);
  surface.onblur = () => chart.point(null);
  surface.ondblclick = () => chart.reset();

  // The wheel alone scrolls the page. A pinch on a trackpad comes as the wheel with Ctrl.
  const wheel = (event) => {
    if (!(event.ctrlKey || event.metaKey) || !chart.canZoom) return;
    event.preventDefault();
    chart.zoom(ZOOM_STEP ** Math.max(Math.min(-event.deltaY / 60, 1), -1), chart.pixelsOf(event));
  };
  surface.addEventListener("wheel", wheel, { passive: false });

  surface.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    if (arrow && event.shiftKey) chart.pan(...arrow.map((way) => -way * KEY_PAN_PIXELS));
    else if (arrow) chart.step(arrow);
    else if (event.key === "+" || event.key === "=") chart.zoom(ZOOM_STEP);
    else if (event.key === "-") chart.zoom(1 / ZOOM_STEP);
    else if (event.key === "0") chart.reset();
    else if (event.key === "Escape") chart.point(null);
    else return;
    event.preventDefault();
  };
}
