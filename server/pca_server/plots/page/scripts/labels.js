// Labels for what is in view, by the rules that the picture's follow (drawing/labels.py).

// Once zoomed, up to this many marks of a kind all get a label that fit. Of more, the most telling in each cell of a
// grid does, which has these pixels.
const ALL_LABELLED = 80;
const CELL = [130, 70];
const LABEL_LETTERS = 28;
const ruler = document.createElement("canvas").getContext("2d");

// `marks` are those in view, each with its `things`, its `row` among them, and its pixels `px` and `py`.
function labelQueue(marks, panel, isExploring, found) {
  const [asked, others] = [[], []];
  for (const things of panel.things) {
    const own = new Map(marks.filter((mark) => mark.things === things).map((mark) => [mark.row, mark]));
    // Along a curve, only what was picked out is named.
    const order = isExploring && things.reach === "xy" ? things.order : things.order.slice(0, things.labelled);
    const [isAsked, cells] = [new Set(things.order.slice(0, things.asked)), new Set()];
    for (const mark of order.flatMap((row) => own.get(row) ?? [])) {
      const cell = `${Math.floor(mark.px / CELL[0])} ${Math.floor(mark.py / CELL[1])}`;
      if (isAsked.has(mark.row)) asked.push({ ...mark, ring: true });
      else if (!isExploring || own.size <= ALL_LABELLED || !cells.has(cell)) others.push({ ...mark, ring: false });
      cells.add(cell);
    }
  }
  const isFound = (mark) => found.some((each) => each.things === mark.things && each.row === mark.row);
  const queue = [...asked, ...others].filter((mark) => !isFound(mark));
  return [...found.map((mark) => ({ ...mark, ring: true })), ...queue];
}

function placeLabels(queue, obstacles, { width, height, origin }, style) {
  const { spots, covering, mostCovered, inwards, markRadius } = style.labels;
  const { font, text: { fontSize } } = style.surroundings.config;
  const [taken, placed] = [[], []];
  for (const { things, row, px, py, ring } of queue) {
    const letters = [...things.names[row]];
    const text = letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : things.names[row];
    const weight = ring || things.is_bold ? "bold" : "normal";
    ruler.font = `${weight} ${fontSize}px ${font}`;
    const [across, up] = [ruler.measureText(text).width / 2 + 1.5, fontSize / 2 + 1];
    const near = obstacles.filter(([x, y]) => Math.abs(x - px) < 2 * across + 40 && Math.abs(y - py) < 2 * up + 40);
    const outward = Math.atan2(py - origin[1], px - origin[0]);

    const candidates = spots.map(([toX, toY, steps]) => {
      const room = ring ? markRadius : 0;
      const [dx, dy] = [toX + Math.sign(toX) * (across + room), toY + Math.sign(toY) * (up + room)];
      const [x, y] = [px + dx, py + dy];
      const meets = (otherX, otherY, wide, high) => Math.abs(x - otherX) < across + wide && Math.abs(y - otherY) < up + high;
      const covered = near.filter((mark) => meets(...mark, markRadius, markRadius)).length;
      const facing = things.outwards ? inwards * Math.cos(Math.atan2(toY, toX) - outward) : 0;
      const isOutside = x < across + 1 || y < up + 1 || x > width - across - 1 || y > height - up - 1;
      const faults = 2 * isOutside + taken.some((box) => meets(...box));
      const cost = steps + covering * Math.min(covered, mostCovered) - facing;
      return { dx, dy, toX: steps && toX, toY: steps && toY, halo: covered > 0, faults, cost };
    });
    const [best] = candidates.sort((a, b) => a.faults - b.faults || a.cost - b.cost);
    if (best.faults && !ring) continue;
    taken.push([px + best.dx, py + best.dy, across, up]);
    placed.push({ ...best, x: things.x[row], y: things.y[row], text, weight, ring, colour: things.colour });
  }
  return placed;
}
