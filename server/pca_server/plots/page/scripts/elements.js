// Small helpers. Users' text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(text, label, onclick) {
  return element("button", { type: "button", ariaLabel: label, title: label, onclick }, text);
}

const isDark = () => document.documentElement.dataset.theme === "dark";

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event("themechange"));
}

function spelled(value) {
  if (typeof value !== "number") return value ?? "no value";
  const digits = Number.isInteger(value) ? 15 : 4;
  const isPlain = value === 0 || (Math.abs(value) > 1e-4 && Math.abs(value) < 1e12);
  return isPlain ? value.toLocaleString("en", { maximumSignificantDigits: digits }) : value.toExponential(2);
}

// `lines` are pairs of a heading and a value; x and y are on the screen.
function showTooltip(name, lines, x, y) {
  const [tooltip, gap] = [byId("tooltip"), 12];
  const rows = lines.map(([heading, value]) => element("div", {}, element("span", {}, `${heading}: `), spelled(value)));
  tooltip.replaceChildren(element("b", {}, name), ...rows);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = x + gap + width < document.documentElement.clientWidth ? x + gap : Math.max(x - gap - width, 2);
  const top = y - gap - height > 0 ? y - gap - height : y + gap;
  Object.assign(tooltip.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
}

function hideTooltip() {
  Object.assign(byId("tooltip"), { hidden: true }).style.left = 0;
}
