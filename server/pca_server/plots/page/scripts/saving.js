// The charts as they are shown, as one picture on white, with their titles and legends.

const PNG_SCALE = 2;

function titled(text, notes, width, style) {
  const letters = Math.floor(width / style.letterWidth);
  const lines = notes.join(" ").match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S+`, "g"));
  return lines ? { text, subtitle: lines } : { text };
}

// `rows` holds the charts, side by side as on the screen. Gives the file's content, in base 64.
async function pictureOf(rows, about, style, format) {
  const panel = (chart) => {
    const spec = chart.spec(new Map());
    for (const layer of spec.layer) {
      if (layer.data.name) layer.data = { values: structuredClone(chart.labels), format: layer.data.format };
    }
    return { ...spec, title: titled(chart.panel.title, chart.panel.notes, chart.width, style) };
  };
  const enlarged = Math.max(...rows.flat().map((chart) => chart.view.times));
  const width = byId("chart").clientWidth;
  const whole = {
    ...style.surroundings,
    params: [{ name: "isolated", value: rows[0][0].state.isolated }, { name: "enlarged", value: enlarged }],
    title: { ...titled(about.heading, [about.method], width, style), frame: "bounds", offset: 16 },
    padding: 14,
    vconcat: rows.map((row) => ({ hconcat: row.map(panel), resolve: style.ownScales })),
    resolve: style.ownScales,
  };
  const embedded = await vegaEmbed(element("div"), whole, { mode: "vega-lite", actions: false, renderer: "svg", ast: true });
  try {
    if (format === "png") return (await embedded.view.toImageURL("png", PNG_SCALE)).split(",")[1];
    return btoa(Array.from(new TextEncoder().encode(await embedded.view.toSVG()), (byte) => String.fromCharCode(byte)).join(""));
  } finally {
    embedded.finalize();
  }
}

function downloadInBrowser(name, mimeType, content) {
  const address = URL.createObjectURL(new Blob([bytesOf(content)], { type: mimeType }));
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
