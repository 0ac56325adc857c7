// The menus, the search and the legends, and the charts that they choose.

const MOST_SUGGESTED = 12;

class Explorer {
  // `download` takes a file's name, its type and its content in base 64.
  constructor(data, download) {
    Object.assign(this, { data, download, rows: [], drawing: Promise.resolve() });
    this.state = { zooms: [], isolated: null, found: new Set() };
    this.about = this.expand(data.about);
    showAbout(this.about);
    this.offer("plane", data.planes, () => (this.state.zooms = []));
    this.offer("colouring", data.colourings, () => (this.state.isolated = null));
    byId("search").value = "";
    byId("search").oninput = () => this.search(false);
    byId("search").onkeydown = (event) => event.key === "Enter" && this.search(true);
    byId("controls").onsubmit = (event) => event.preventDefault();
    byId("save-png").onclick = () => this.save("png", "image/png");
    byId("save-svg").onclick = () => this.save("svg", "image/svg+xml");
    byId("controls").hidden = byId("hint").hidden = false;
    this.draw();
  }

  get charts() {
    return this.rows.flat();
  }

  expand(node) {
    if (Array.isArray(node)) return node.map((each) => this.expand(each));
    if (node === null || typeof node !== "object") return node;
    if (!("$" in node)) return Object.fromEntries(Object.entries(node).map(([key, each]) => [key, this.expand(each)]));
    // Vega marks the objects that it is given, so only lists of plain values are shared.
    const item = this.data.pool[node.$];
    return Array.isArray(item) && typeof item[0] !== "object" && typeof item.at(-1) !== "object" ? item : this.expand(item);
  }

  offer(id, names, forget) {
    byId(id).replaceChildren(...names.map((name) => new Option(name)));
    byId(id).parentElement.hidden = names.length < 2;
    byId(id).onchange = () => {
      forget();
      this.draw();
    };
  }

  draw() {
    return (this.drawing = this.drawing.then(async () => {
      const view = this.expand(this.data.views[byId("plane").selectedIndex][byId("colouring").selectedIndex]);
      const holder = byId("chart");
      for (const chart of this.charts) chart.embedded?.finalize();
      hideTooltip();
      let place = 0;
      this.names = null;
      this.rows = view.map((row) => row.map((panel) => new Chart(panel, place++, this.data.style, this.state)));
      // The page must not jump while its charts are empty.
      holder.style.minHeight = `${holder.offsetHeight}px`;
      const line = (row) => element("div", { className: row.length > 1 ? "row pair" : "row" }, ...row.map((chart) => this.figure(chart)));
      holder.replaceChildren(...this.rows.map(line));
      this.drawnWidth = holder.clientWidth;
      await Promise.all(this.charts.map((chart) => chart.draw()));
      holder.style.minHeight = "";
    }));
  }

  fitWidth() {
    if (byId("chart").clientWidth === this.drawnWidth) return;
    this.drawnWidth = byId("chart").clientWidth;
    this.draw();
  }

  figure(chart) {
    const { title, notes, legend } = chart.panel;
    const zooming = [button("+", "Zoom in", () => chart.zoom(ZOOM_STEP)), button("−", "Zoom out", () => chart.zoom(1 / ZOOM_STEP))];
    const buttons = element("span", { className: "buttons" }, ...(chart.canZoom ? [...zooming, chart.resetButton] : []));
    const caption = element(
      "figcaption",
      {},
      element("div", { className: "top" }, element("h2", {}, title), buttons),
      element("p", { className: "muted" }, notes.join(" ")),
      legend ? this.legend(legend, chart.colours) : "",
    );
    return element("figure", {}, caption, chart.surface);
  }

  legend({ title, keys, is_gradient }, theme) {
    const colourOf = (key) => theme.get(key.colour) ?? key.colour;
    const swatch = (shape, background) => element("i", { className: `swatch ${shape}`, style: `background: ${background}` });
    const entry = (key) => {
      const content = [swatch(key.shape, colourOf(key)), key.count === null ? key.label : `${key.label} (${spelled(key.count)})`];
      if (key.code === null) return element("span", {}, ...content);
      const properties = { type: "button", title: "Show only this group", value: key.code, onclick: () => this.isolate(key.code) };
      return element("button", { ...properties, ariaPressed: String(key.code === this.state.isolated) }, ...content);
    };
    const ramp = () => swatch("gradient", `linear-gradient(to right, ${keys.map(colourOf)})`);
    const entries = is_gradient ? [element("span", {}, keys[0].label, ramp(), keys.at(-1).label)] : keys.map(entry);
    return element("div", { className: "legend" }, title && element("b", {}, title), ...entries);
  }

  isolate(code) {
    this.state.isolated = this.state.isolated === code ? null : code;
    for (const entry of document.querySelectorAll(".legend button")) {
      entry.ariaPressed = String(Number(entry.value) === this.state.isolated);
    }
    for (const chart of this.charts) chart.update();
  }

  // A whole name finds only itself. Case and accents do not count.
  async search(isEntered) {
    await this.drawing;
    const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
    const wanted = plain(byId("search").value);
    this.names ??= [...new Set(this.charts.flatMap((chart) => chart.panel.things.flatMap((things) => things.names)))].map((name) => [name, plain(name)]);
    const partial = wanted ? this.names.filter(([, key]) => key.includes(wanted)) : [];
    const exact = partial.filter(([, key]) => key === wanted);
    const found = (exact.length ? exact : partial).map(([name]) => name);
    byId("names").replaceChildren(...(exact.length ? [] : found).slice(0, MOST_SUGGESTED).map((name) => new Option(name, name)));
    this.state.found = new Set(found.length <= MOST_SUGGESTED ? found : []);
    byId("status").textContent = wanted && this.outcome(found);

    const showing = this.charts.findLast((chart) => chart.found().length);
    if (showing && found.length === 1) showing.bringIntoView(showing.found()[0]);
    await Promise.all(this.charts.map((chart) => chart.update()));
    if (showing && isEntered) showing.surface.scrollIntoView({ block: "nearest" });
    if (showing && found.length === 1) showing.point(showing.found()[0]);
    else hideTooltip();
  }

  outcome(found) {
    if (!found.length) return this.data.notFound;
    if (found.length > MOST_SUGGESTED) return `${spelled(found.length)} names match. Type more of one.`;
    return `Ringed: ${found.join(", ")}.`;
  }

  async save(format, mimeType) {
    await this.drawing;
    const isSideBySide = ([first, second]) => !second || first.surface.offsetLeft !== second.surface.offsetLeft;
    const rows = this.rows.flatMap((row) => (isSideBySide(row) ? [row] : row.map((chart) => [chart])));
    await this.download(`components.${format}`, mimeType, await pictureOf(rows, this.about, this.data.style, format));
  }
}
