// The words and the tables around the charts.

function showAbout({ heading, method, summary, cautions, verdict, loadings }) {
  document.title = heading;
  byId("heading").textContent = heading;
  byId("method").textContent = method;
  byId("summary").textContent = summary;
  byId("cautions").replaceChildren(...cautions.map((caution) => element("li", {}, caution)));
  const question = "These rows are one sample of many. Would another give the same axes?";
  byId("tables").replaceChildren(
    section("Verdict", question, table(["Axis", "Share", "Verdict", "Meaning"], verdict)),
    section("Loadings", loadings.note, loadingsTable(loadings)),
  );
}

function section(heading, note, content) {
  return element("section", {}, element("h2", {}, heading), element("p", { className: "muted" }, note), content);
}

function table(headings, rows, className = "") {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const line = ([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((cell) => element("td", {}, cell)));
  return element("table", { className }, element("thead", {}, head), element("tbody", {}, ...rows.map(line)));
}

// Each axis has as many decimals as give its largest loading two or three digits.
function loadingsTable({ axes, names, values }) {
  const columns = values.map((own) => {
    const largest = Math.max(...own.map(Math.abs));
    const decimals = Math.max(Math.ceil(1 - Math.log10(Math.min(largest * 1.01, 100))), 0) + (largest > 0.99 && largest < 10);
    const isPlain = largest > 1e-5 && largest < 1e7;
    return own.map((value) => {
      const text = isPlain ? value.toFixed(decimals).replace(/^-(?=[0.]*$)/, "") : value.toExponential(1);
      return Math.abs(value) >= largest / 2 ? element("b", {}, text) : text;
    });
  });
  return table(["Column", ...axes], names.map((name, row) => [name, ...columns.map((own) => own[row])]), "figures");
}
