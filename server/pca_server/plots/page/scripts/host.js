// The page as an MCP App, through the ext-apps client.

async function connectToHost(show) {
  const app = new extApps.App({ name: "pca-mcp view", version: "2" }, { availableDisplayModes: ["inline"] });
  const followTheme = (context) => context?.theme && setTheme(context.theme);

  // A frame may not download. Where the host will not either, the picture is shown to be saved by hand.
  async function download(name, mimeType, blob) {
    if (app.getHostCapabilities()?.downloadFile) {
      return app.downloadFile({ contents: [{ type: "resource", resource: { uri: `file:///${name}`, mimeType, blob } }] });
    }
    const close = button("Close", "Close the picture", () => byId("saved").replaceChildren());
    const advice = element("p", {}, "Right-click or long-press the picture to save it. ", close);
    byId("saved").replaceChildren(advice, element("img", { src: `data:${mimeType};base64,${blob}`, alt: name }));
  }

  app.ontoolresult = (result) => {
    const data = result._meta?.["pca-mcp/view"];
    show(data, download);
    if (data) return;
    // A host that drops `_meta` still passes on the image and its reading.
    for (const part of result.content ?? []) {
      if (part.type === "text") byId("summary").textContent = part.text;
      if (part.type === "image") byId("chart").append(element("img", { src: `data:image/png;base64,${part.data}`, alt: "" }));
    }
  };
  app.ontoolcancelled = () => (byId("summary").textContent = "The plot was cancelled.");
  app.onhostcontextchanged = followTheme;
  app.onteardown = () => ({});
  await app.connect();
  followTheme(app.getHostContext());
  return () => Boolean(app.getHostContext()?.theme);
}
