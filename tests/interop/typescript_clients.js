// Both generations of the TypeScript client, over stdio. Arguments: the server's command line.
import assert from "node:assert/strict";
import { Client as Current } from "@modelcontextprotocol/client";
import { StdioClientTransport as CurrentTransport } from "@modelcontextprotocol/client/stdio";
import { Client as Older } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
for (const [Client, Transport] of [[Current, CurrentTransport], [Older, OlderTransport]]) {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(new Transport({ command, args }));
  // Once it has the list, the client checks each result against its output schema.
  const listed = (await client.listTools()).tools.map((tool) => tool.name);
  const called = new Set();
  const call = async (name, given) => {
    const result = await client.callTool({ name, arguments: given });
    called.add(name);
    assert.ok(!result.isError, result.content[0].text);
    return result;
  };
  await call("pca_inspect", { text: "a,b\n1,2\n2,1\n3,4\n" });
  const fit = (await call("pca_fit", { data: [[1, 2], [2, 1], [3, 4], [4, 3]], n_components: 1 })).structuredContent;
  assert.deepEqual(fit.explained_variance_ratio, [0.8]);
  const model = { model_id: fit.model_id };
  await call("pca_diagnose", model);
  await call("pca_describe", model);
  await call("pca_transform", { ...model, data: [[null, null], [1, 1]] });
  assert.equal((await call("pca_plot", model)).content[0].mimeType, "image/png");
  await call("pca_cluster", model);
  await call("pca_compare", { model_ids: [fit.model_id, fit.model_id] });
  await call("pca_models", {});
  await call("pca_delete", { model_ids: [fit.model_id] });
  assert.deepEqual([...called].sort(), listed.sort());
  await client.close();
}
