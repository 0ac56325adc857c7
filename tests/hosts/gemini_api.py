"""A stand-in for the Gemini API: it replies with scripted tool calls, and records what a model would see."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

# Gemini CLI names a tool after its server.
PREFIX = "mcp_pca_"
# In a script's arguments, this stands for the model id that the first step returned.
MODEL_ID = "<model_id>"


@dataclass
class Reply:
    """What the host made of one tool call."""

    text: str
    failed: bool
    images: list

    def result(self):
        """The tool's JSON, out of the tags that the host puts around it."""
        assert not self.failed, self.text
        return json.loads(self.text[self.text.index("{") : self.text.rindex("}") + 1])


class ScriptedModel:
    """`script` maps each step's name to a tool and its arguments. One step is taken each turn."""

    def __init__(self, script):
        self.script, self.requests = script, []

    def answer(self, request):
        self.requests.append(request)
        steps = list(self.script.values())[len(self.requests) - 1 :]
        if not steps:
            return {"text": "Done."}
        tool, arguments = steps[0]
        if arguments.get("model_id") == MODEL_ID:
            arguments = {**arguments, "model_id": self._first_model_id()}
        return {"functionCall": {"name": PREFIX + tool, "args": arguments}}

    def _first_model_id(self):
        """If that fit failed the script still goes on, so that every check can report."""
        first = self.reply_to(next(iter(self.script)))
        return "none" if first.failed else first.result()["model_id"]

    def declarations(self):
        """The tools on offer in the first request, by the host's names for them."""
        return {tool["name"]: tool for group in self.requests[0]["tools"] for tool in group["functionDeclarations"]}

    def opening_text(self):
        """All that a model reads before its first turn."""
        messages = [self.requests[0]["systemInstruction"], *self.requests[0]["contents"]]
        return "\n".join(part.get("text", "") for message in messages for part in message["parts"])

    def reply_to(self, step):
        """It is read from the very next request, because the host shortens older results."""
        parts = self.requests[list(self.script).index(step) + 1]["contents"][-1]["parts"]
        (result,) = [part["functionResponse"] for part in parts if "functionResponse" in part]
        response = result["response"]
        images = [part["inlineData"] for part in parts + result.get("parts", []) if "inlineData" in part]
        return Reply(response.get("error") or response["output"], "error" in response, images)


@contextmanager
def serving(model):
    """The API's address, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if ":streamGenerateContent" not in self.path:
                self.send_error(404)
                return
            candidate = {"content": {"role": "model", "parts": [model.answer(request)]}, "finishReason": "STOP"}
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps({'candidates': [candidate]})}\n\n".encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
