// Bundles the ext-apps client that the MCP App ships, with the licences of all that is in it.
// `node vendor_app_client.js` writes both files.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const here = import.meta.dirname;
const folder = join(here, "../../server/pca_server/plots/page/vendor");
const { outputFiles, metafile } = await build({
  stdin: { contents: 'import { App } from "@modelcontextprotocol/ext-apps"; window.extApps = { App };', resolveDir: here },
  absWorkingDir: here,
  bundle: true,
  minify: true,
  format: "iife",
  metafile: true,
  write: false,
});
const used = Object.entries(Object.values(metafile.outputs)[0].inputs).filter(([, input]) => input.bytesInOutput);
const packages = new Set(used.flatMap(([path]) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const byLicence = new Map();
for (const path of [...packages].sort()) {
  const { name, version } = JSON.parse(readFileSync(join(here, path, "package.json"), "utf8"));
  const licence = readFileSync(join(here, path, "LICENSE"), "utf8");
  byLicence.set(licence, [...(byLicence.get(licence) ?? []), `${name} ${version}`]);
}
const names = [...byLicence.values()].flat().join(", ");
writeFileSync(join(folder, "ext-apps.js"), `/*! ${names}. See LICENSES.txt in pca-mcp. */\n${outputFiles[0].text}`);
writeFileSync(join(folder, "LICENSES.txt"), [...byLicence].map(([text, own]) => `==== ${own.join(", ")}\n\n${text}`).join("\n"));
