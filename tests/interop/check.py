"""The server against independent clients and checkers, and installed as its users install it.

Run `npm install` in this folder with Node 24, then `uv run python -m tests.interop.check`.
"""

import base64
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.clients import ROOT, http_server, server_command

HERE = Path(__file__).resolve().parent
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "prompts-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]
CHECKERS = {
    "@modelcontextprotocol/conformance": SCENARIOS,
    "conformance-next": [*SCENARIOS, "caching", "http-header-validation", "sep-2164-resource-not-found"],
}


def run(name, *command, cwd=HERE, **options):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600, check=False, **options
    )
    print(f"{'FAILED' if done.returncode else 'ok':6} {name}", flush=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def clients(folder):
    command, *arguments = server = server_command(folder)
    (config := folder / "inspector.json").write_text(
        json.dumps({"mcpServers": {"pca": {"command": command, "args": arguments}}})
    )
    inspector = ["npx", "mcp-inspector", "--cli", "--config", config, "--server", "pca", "--method"]
    assert "pca_fit" in run("Inspector: tools/list --strict", *inspector, "tools/list", "--strict")
    fit = run(
        "Inspector: tools/call",
        *inspector,
        "tools/call",
        "--tool-name",
        "pca_fit",
        "--tool-arg",
        "data=[[1,2],[2,1],[3,4],[4,3]]",
    )
    assert json.loads(fit)["structuredContent"]["explained_variance_ratio"] == [0.8, 0.2]
    run("TypeScript clients 1.x and 2.x", "node", "typescript_clients.js", *server)
    run(
        "Python client 1.x",
        "uv",
        "run",
        "--isolated",
        "--no-project",
        "--with",
        "mcp>=1.30,<2",
        "old_python_client.py",
        *server,
    )


def conformance(folder):
    with http_server(server_command(folder), "interop") as (port, token):
        proxy = subprocess.Popen(
            ["node", "token_proxy.js", str(port), token], cwd=HERE, stdout=subprocess.PIPE, text=True
        )
        try:
            url = f"http://127.0.0.1:{proxy.stdout.readline().strip()}/mcp"
            for checker, scenarios in CHECKERS.items():
                for scenario in scenarios:
                    program = HERE / "node_modules" / checker / "dist" / "index.js"
                    run(
                        f"{checker}: {scenario}",
                        "node",
                        program,
                        "server",
                        "--url",
                        url,
                        "--scenario",
                        scenario,
                        cwd=folder,
                    )
        finally:
            proxy.kill()


def installations(folder):
    run("build the wheel", "uv", "build", "--wheel", "--out-dir", folder / "dist", ROOT)
    run("validate and pack the desktop bundle", "npx", "mcpb", "pack", ROOT, folder / "pca.mcpb")
    run("unpack the bundle", "npx", "mcpb", "unpack", folder / "pca.mcpb", folder / "bundle")
    launch = json.loads((ROOT / "manifest.json").read_text())["server"]["mcp_config"]
    bundle = [
        part.replace("${__dirname}", str(folder / "bundle")).replace("${user_config.folder}", str(folder))
        for part in launch["args"]
    ]
    commands = {
        "wheel": ["uv", "tool", "run", "--isolated", "--from", next((folder / "dist").glob("*.whl")), "pca-mcp"],
        "git URL": ["uv", "tool", "run", "--isolated", "--from", f"git+{ROOT.as_uri()}", "pca-mcp"],
        "bundle": [launch["command"], *bundle],
    }
    outside = {"cwd": folder, "env": {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}}
    for source, command in commands.items():
        call = [*command, "--allow", folder, "--store", folder / "store", "call"]
        fit = json.loads(
            run(f"fit from the {source}", *call, "pca_fit", json.dumps({"text": "a,b\n1,2\n2,1\n3,4\n4,3"}), **outside)
        )
        run(
            f"plot from the {source}",
            *call,
            "pca_plot",
            json.dumps({"model_id": fit["model_id"], "output_path": f"{source}.html"}),
            **outside,
        )
        assert fit["explained_variance_ratio"] == [0.8, 0.2]
        packed = max(re.findall(r"[A-Za-z0-9+/=]+", (folder / f"{source}.html").read_text("utf-8")), key=len)
        assert len(gzip.decompress(base64.b64decode(packed))) > 500_000, "the page lacks its libraries"
    run(
        "the bundle reads .h5ad",
        *commands["bundle"][: bundle.index("pca-mcp") + 1],
        "python",
        "-c",
        "import h5py",
        **outside,
    )


def platforms(folder):
    """Every dependency has a wheel, so that nobody needs a compiler."""
    (folder / "skip.txt").write_text("vl-convert-python\npyreadstat\n")
    for platform, options, draws in [
        ("x86_64-apple-darwin", [], True),
        ("aarch64-apple-darwin", [], True),
        ("x86_64-pc-windows-msvc", [], True),
        ("aarch64-pc-windows-msvc", [], False),
        ("x86_64-unknown-linux-musl", ["--excludes", folder / "skip.txt"], False),
    ]:
        resolve = ["uv", "pip", "compile", ROOT / "pyproject.toml", "--extra", "h5ad", "--only-binary", ":all:"]
        pinned = run(f"wheels for {platform}", *resolve, "--python-platform", platform, *options)
        assert ("vl-convert-python==" in pinned) == draws
        # A resolver that must have wheels steps back by itself. An install takes the newest version.
        if platform == "x86_64-apple-darwin":
            newest = run("the newest versions there", *resolve[:-2], "--python-platform", platform)
            assert re.search(r"cryptography==\S+", newest)[0] in pinned


if __name__ == "__main__":
    for check in clients, conformance, installations, platforms:
        with tempfile.TemporaryDirectory() as scratch:
            (data := Path(scratch) / "data").mkdir()
            check(data)
