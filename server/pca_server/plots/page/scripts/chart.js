// One panel, drawn at the width that it has. Nothing is scaled by CSS, so text keeps its size and pixels are true.

const PADDING = { top: 6, right: 14, bottom: 42 };
const TALLEST_MAP = 600;
const DEEPEST_ZOOM = 1e4;
// Where each kind of scale is even.
const STRETCH = { log: [Math.log, Math.exp], sqrt: [Math.sqrt, (root) => root ** 2] };
// What is in view: how many times enlarged, and its middle as a share of each side.
const WHOLE = { times: 1, middle: [0.5, 0.5] };

function themed(node, colours) {
  if (Array.isArray(node)) return node.map((each) => themed(each, colours));
  if (node === null || typeof node !== "object") return colours.get(node) ?? node;
  // Data is the user's, whatever it spells.
  return Object.fromEntries(Object.entries(node).map(([key, each]) => [key, key === "data" ? each : themed(each, colours)]));
}

class Chart {
  // `state` is shared with the page, and outlasts the chart: the zoom, the isolated group and what was found.
  constructor(panel, place, style, state) {
    Object.assign(this, { panel, place, style, state, pointed: null, marks: [], drawing: Promise.resolve() });
    this.canZoom = panel.frame.zooms !== "";
    this.colours = new Map(isDark() ? Object.entries(style.dark) : []);
    this.surface = element("div", { className: "plot", tabIndex: 0, role: "application", ariaLabel: panel.title });
    this.resetButton = button("Reset", "Reset the zoom", () => this.reset());
    listen(this.surface, this);
  }

  get view() {
    return this.state.zooms[this.place] ?? WHOLE;
  }

  async draw() {
    this.measure(this.surface.clientWidth);
    const spec = this.spec(this.colours);
    const { x, y } = spec.layer[0].encoding;
    [x.scale.domain, y.scale.domain] = [{ expr: "across" }, { expr: "up" }];
    const [across, up] = this.domains();
    const surroundings = themed(this.style.surroundings, this.colours);
    surroundings.params.push({ name: "across", value: across }, { name: "up", value: up });
    // The page has its own legend, of buttons.
    for (const { color, shape } of spec.layer.map((layer) => layer.encoding)) {
      for (const channel of [color, shape]) if (channel?.field) channel.legend = null;
    }
    const padding = { ...PADDING, left: this.panel.frame.margin };
    // `ast` makes Vega interpret its expressions, since the page may not evaluate code.
    const options = { mode: "vega-lite", actions: false, renderer: "svg", ast: true, tooltip: false, defaultStyle: false };
    this.embedded = await vegaEmbed(this.surface, { ...surroundings, ...spec, padding, autosize: "none" }, options);
    await this.update();
  }

  // A map keeps a unit as long across as up.
  measure(room) {
    const { frame, layers } = this.panel;
    const scales = ["x", "y"].map((side) => layers[0].encoding[side].scale);
    this.stretches = scales.map((scale) => STRETCH[scale.type] ?? [Number, Number]);
    this.whole = scales.map((scale, side) => scale.domain.map((end) => this.stretches[side][0](end)));
    this.width = Math.max(room - frame.margin - PADDING.right, 60);
    this.height = frame.height;
    if (frame.height) return;
    const [wide, high] = this.whole.map(([low, top]) => top - low);
    this.height = Math.round(Math.max(Math.min((high / wide) * this.width, this.width, TALLEST_MAP), this.style.lowestMap));
    const unit = Math.max(wide / this.width, high / this.height);
    const halves = [this.width, this.height].map((length) => (unit * length) / 2);
    this.whole = this.whole.map(([low, top], side) => [-1, 1].map((way) => (low + top) / 2 + way * halves[side]));
  }

  spec(colours) {
    const spec = { width: this.width, height: this.height, layer: themed(this.panel.layers, colours) };
    this.domains().forEach((domain, side) => (spec.layer[0].encoding["xy"[side]].scale.domain = domain));
    return spec;
  }

  timesAlong(side, times = this.view.times) {
    return this.panel.frame.zooms.includes("xy"[side]) ? times : 1;
  }

  domains() {
    return this.whole.map(([low, top], side) => {
      const shares = [-0.5, 0.5].map((way) => this.view.middle[side] + way / this.timesAlong(side));
      return shares.map((share) => this.stretches[side][1](low + share * (top - low)));
    });
  }

  shares(x, y) {
    return this.whole.map(([low, top], side) => (this.stretches[side][0](side ? y : x) - low) / (top - low));
  }

  pixels(x, y) {
    const [across, up] = this.shares(x, y).map((share, side) => (share - this.view.middle[side]) * this.timesAlong(side));
    return [(0.5 + across) * this.width, (0.5 - up) * this.height];
  }

  pixelsOf(event) {
    const box = this.surface.getBoundingClientRect();
    return [event.clientX - box.left - this.panel.frame.margin, event.clientY - box.top - PADDING.top];
  }

  markOf(things, row) {
    const [px, py] = this.pixels(things.x[row], things.y[row]);
    return { things, row, px, py };
  }

  // Calls that come while one is drawing are answered by one more drawing.
  update() {
    if (this.isWaiting || !this.embedded) return this.drawing;
    this.isWaiting = true;
    return (this.drawing = this.drawing.then(() => {
      this.isWaiting = false;
      const [across, up] = this.domains();
      const labels = this.arrange().map((label) => ({ ...label, colour: this.colours.get(label.colour) ?? label.colour }));
      const view = this.embedded.view.signal("across", across).signal("up", up);
      view.signal("isolated", this.state.isolated).signal("enlarged", this.view.times);
      this.surface.classList.toggle("zoomed", this.view.times > 1);
      this.resetButton.disabled = this.view.times === 1;
      return view.data("labels", labels).runAsync();
    }));
  }

  // Finds the marks in view, and gives their labels.
  arrange() {
    const { panel, state, width, height } = this;
    const isInView = ({ px, py }) => px >= 0 && px <= width && py >= 0 && py <= height;
    const isShown = ({ things, row }) => state.isolated === null || !things.codes || things.codes[row] === state.isolated;
    const drawn = panel.things.filter((things) => things.reach);
    this.marks = drawn.flatMap((things) => things.names.map((_, row) => this.markOf(things, row))).filter(isInView).filter(isShown);
    const obstacles = [...this.marks.map(({ px, py }) => [px, py]), ...panel.obstacles[0].map((x, row) => this.pixels(x, panel.obstacles[1][row]))];
    const queue = labelQueue(this.marks, panel, this.view.times > 1 || state.isolated !== null, this.found().filter(isInView));
    return (this.labels = placeLabels(queue, obstacles, { width, height, origin: this.pixels(0, 0) }, this.style));
  }

  found() {
    const names = this.state.found;
    const rowsOf = (things) => (names.size ? things.names.flatMap((name, row) => (names.has(name) ? [row] : [])) : []);
    return this.panel.things.flatMap((things) => rowsOf(things).map((row) => this.markOf(things, row))).slice(0, ALL_LABELLED);
  }

  moveTo(times, middle) {
    const inside = (share, side) => {
      const half = 0.5 / this.timesAlong(side, times);
      return Math.min(Math.max(share, half), 1 - half);
    };
    this.state.zooms[this.place] = { times, middle: middle.map(inside) };
    hideTooltip();
    this.update();
  }

  // What lies under the pixel `around` stays there.
  zoom(factor, around = this.centreOfInterest()) {
    if (!this.canZoom) return;
    const times = Math.min(Math.max(this.view.times * factor, 1), DEEPEST_ZOOM);
    const offsets = [around[0] / this.width - 0.5, 0.5 - around[1] / this.height];
    const shift = (side) => offsets[side] * (1 / this.timesAlong(side) - 1 / this.timesAlong(side, times));
    this.moveTo(times, this.view.middle.map((share, side) => share + shift(side)));
  }

  // The mark that is picked out, or else the middle of the marks in view.
  centreOfInterest() {
    const picked = this.pointed ? this.markOf(this.pointed.things, this.pointed.row) : this.found()[0];
    if (picked) return [picked.px, picked.py];
    const median = (side) => this.marks.map((mark) => mark[side]).sort((a, b) => a - b)[this.marks.length >> 1];
    return this.marks.length ? [median("px"), median("py")] : [this.width / 2, this.height / 2];
  }

  pan(right, down) {
    const { times, middle } = this.view;
    if (times > 1) this.moveTo(times, [middle[0] - right / this.width / times, middle[1] + down / this.height / times]);
  }

  reset() {
    this.moveTo(WHOLE.times, WHOLE.middle);
  }

  bringIntoView({ things, row, px, py }) {
    const isOutside = px < 0 || px > this.width || py < 0 || py > this.height;
    if (isOutside) this.moveTo(this.view.times, this.shares(things.x[row], things.y[row]));
  }

  // A curve or a bar answers from anywhere across it, with the point nearest to the pointer.
  pointAt([x, y], reach) {
    const isOverPlot = x > -this.panel.frame.margin && x < this.width + reach && y > -reach && y < this.height + reach;
    const distance = ({ things, px, py }) => {
      const [across, up] = [Math.abs(px - x), Math.abs(py - y)];
      if (things.reach === "xy") return Math.hypot(across, up) <= reach ? Math.hypot(across, up) : Infinity;
      const isBeside = things.reach === "x" && this.canZoom && Math.hypot(across, up) <= reach;
      return isBeside ? Math.hypot(across, up) : reach + (things.reach === "x" ? across : up);
    };
    this.point(isOverPlot ? nearest(this.marks, distance) : null);
  }

  // To the nearest mark that lies that way; along a curve, to the next.
  step([right, down]) {
    const from = this.pointed && this.markOf(this.pointed.things, this.pointed.row);
    if (!from) return this.point(this.found()[0] ?? this.marks[0]);
    const distance = ({ things, px, py }) => {
      const along = right * (px - from.px) + down * (py - from.py);
      const aside = things.reach === "xy" ? Math.abs(down * (px - from.px) + right * (py - from.py)) : 0;
      return along > 0 ? along + 2 * aside : Infinity;
    };
    this.point(nearest(this.marks, distance) ?? from);
  }

  point(mark) {
    this.pointed = mark;
    if (!mark) return hideTooltip();
    const { things, row, px, py } = mark;
    const { legend, frame } = this.panel;
    const lines = things.facts.map(([heading, values]) => [heading, values[row]]).filter(([, value]) => value !== "");
    const group = things.codes && legend?.keys.find((key) => key.code === things.codes[row]);
    if (group && group.label !== things.names[row]) lines.unshift([legend.title, group.label]);
    const box = this.surface.getBoundingClientRect();
    showTooltip(things.names[row], lines, box.left + frame.margin + px, box.top + PADDING.top + py);
  }
}

function nearest(marks, distance) {
  let [best, least] = [null, Infinity];
  for (const mark of marks) {
    const own = distance(mark);
    if (own < least) [best, least] = [mark, own];
  }
  return best;
}
