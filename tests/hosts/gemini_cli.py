"""Starts Gemini CLI with nothing of this machine's: an empty environment, a fresh home folder and a made-up key."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parent / "node_modules" / ".bin" / "gemini"


def run_gemini(server, api, home, start, included):
    """One headless conversation, begun in the folder `start`. Returns all that the host printed."""
    if not (node := shutil.which("node")) or not PROGRAM.exists():
        sys.exit("Gemini CLI is missing. Run `npm install` in tests/hosts, with Node 24 on the path.")
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
        "mcpServers": {"pca": {"command": server[0], "args": server[1:], "trust": True}},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    environment = {
        "HOME": str(home),
        "TMPDIR": str(home),
        "GOOGLE_GEMINI_BASE_URL": api,
        "GEMINI_API_KEY": "made-up",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        # Otherwise the host starts a second copy of itself, which is slower and would outlive a timeout.
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    done = subprocess.run(
        [
            node,
            PROGRAM,
            "-p",
            "Analyse the table.",
            "-m",
            "pro",
            "-o",
            "stream-json",
            "--include-directories",
            included,
        ],
        cwd=start,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
        check=False,
    )
    if done.returncode:
        sys.exit(f"Gemini CLI ended with status {done.returncode}:\n{done.stdout}")
    return done.stdout
