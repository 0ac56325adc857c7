// A saved page holds its data. An App gets it from its host.

async function unpackLibraries() {
  const stream = new Blob([bytesOf(byId("libraries").textContent)]).stream().pipeThrough(new DecompressionStream("gzip"));
  document.head.append(element("script", { textContent: await new Response(stream).text() }));
}

async function start() {
  let [explorer, hostSetsTheme] = [null, () => false];
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  systemIsDark.onchange = () => hostSetsTheme() || setTheme(systemIsDark.matches ? "dark" : "light");
  systemIsDark.onchange();
  addEventListener("themechange", () => explorer?.draw());
  new ResizeObserver(() => explorer?.fitWidth()).observe(document.body);
  addEventListener("pointerdown", (event) => event.target.closest?.(".plot") || hideTooltip());

  function show(data, download) {
    for (const id of ["heading", "method", "summary", "cautions", "status", "saved", "chart", "tables"]) byId(id).replaceChildren();
    byId("controls").hidden = byId("hint").hidden = true;
    explorer = data ? new Explorer(data, download) : null;
  }

  await unpackLibraries();
  const embedded = byId("data").textContent;
  if (embedded.startsWith("{")) show(JSON.parse(embedded), downloadInBrowser);
  else hostSetsTheme = await connectToHost(show);
}

start();
