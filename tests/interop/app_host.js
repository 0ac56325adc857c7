// A host for the interactive view, on the reference AppBridge. The browser test loads its bundle.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.hostApp = async (page, result, { theme, downloads }) => {
  const frame = Object.assign(document.createElement("iframe"), { height: 200, style: "width: 100%; border: 0" });
  frame.sandbox = "allow-scripts";
  document.body.style.margin = 0;
  document.body.append(frame);
  const capabilities = downloads ? { downloadFile: {} } : {};
  const bridge = new AppBridge(null, { name: "test host", version: "1" }, capabilities, { hostContext: { theme } });
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.ondownloadfile = async ({ contents }) => {
    window.downloaded = contents[0].resource;
    return {};
  };
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: {} });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = page;
  window.bridge = bridge;
};
