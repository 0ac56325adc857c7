// A host for the interactive view, on the reference AppBridge. The browser test loads its bundle.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.hostApp = async (page, result) => {
  const frame = Object.assign(document.createElement("iframe"), { width: 1000, height: 200 });
  frame.sandbox = "allow-scripts";
  document.body.append(frame);
  const bridge = new AppBridge(null, { name: "test host", version: "1" }, {});
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: {} });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = page;
  window.bridge = bridge;
};
