"""The command line. Each command loads only what it needs."""

import argparse
import atexit
import functools
import gc
import importlib
import importlib.util
import json
import os
import re
import secrets
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from pca_server.protocol.answers import Answers
    from pca_server.workspace import Workspace

_SMALLEST_MEMORY = 2**20
_BAR_WIDTH, _BAR_SECONDS = 24, 0.1
# Those that are otherwise loaded when first used.
_NATIVE_MODULES = (
    *("scipy.linalg", "scipy.sparse", "scipy.special", "scipy.optimize", "fastexcel", "vl_convert"),
    *("PIL.Image", "charset_normalizer", "h5py", "pyarrow", "pyreadstat"),
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    for folder in (allow := [*options.allow, *getattr(options, "allow_after", [])]):
        if not folder.expanduser().is_dir():
            parser.error(f"--allow {folder}: there is no such folder")
    if options.cluster and not importlib.util.find_spec("distributed"):
        parser.error("--cluster needs the cluster extra: install pca-mcp with [cluster]")
    if (options.host or options.public_host) and options.http is None:
        parser.error("--host and --public-host go with --http")
    if options.command == "delete" and options.all == bool(options.model_ids):
        parser.error("delete takes model ids, or --all")

    import platformdirs

    store = options.store or platformdirs.user_data_path("pca-mcp", appauthor=False) / "models"
    if options.command in ("models", "delete"):
        return _manage_models(options, store)

    def open_workspace() -> "Workspace":
        from pca_server.workspace import Workspace

        return Workspace.open(allow, store, options.memory or _available_memory() // 2, options.cluster)

    _leave_no_partial_files()
    try:
        if options.command == "call":
            return _call(options.tool, options.arguments, open_workspace())
        return _serve(options, open_workspace)
    except KeyboardInterrupt:
        return 130


def _leave_no_partial_files() -> None:
    """A host ends its server by closing standard input or by a signal, whatever is being written."""

    def abandon_writes() -> None:
        # Until that module is loaded, nothing can have been written.
        getattr(sys.modules.get("pca_server.files.partial"), "abandon_writes", lambda: None)()

    def end(number: int, _: object) -> None:
        abandon_writes()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    atexit.register(abandon_writes)
    for name in "SIGTERM", "SIGHUP", "SIGBREAK":
        # Under nohup, a hangup stays ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), end)


def _manage_models(options: argparse.Namespace, store_folder: Path) -> int:
    """For the person, who may see every model: also those of a folder that was renamed, or of no folder."""
    from pca_core.errors import PcaError
    from pca_server.store.store import Store

    store = Store(store_folder, None)
    headings, unreadable = store.headings()
    if options.command == "models":
        print(
            json.dumps({"models": [heading.model_dump() for heading in headings], "unreadable": unreadable}, indent=1)
        )
        return 0
    model_ids = [*(heading.model_id for heading in headings), *unreadable] if options.all else options.model_ids
    try:
        store.delete(model_ids)
    except PcaError:
        print("model_not_found: an id is unknown, so none was deleted. `pca-mcp models` lists them.", file=sys.stderr)
        return 1
    print(json.dumps({"deleted": model_ids}))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pca-mcp", description="Principal component analysis over MCP. Serves stdio by default."
    )
    parser.add_argument(
        "--http",
        type=_port,
        metavar="PORT",
        help="serve streamable HTTP at /mcp; the token is PCA_MCP_TOKEN, or is made and printed",
    )
    parser.add_argument("--host", help="the address for --http (default 127.0.0.1)")
    parser.add_argument(
        "--public-host",
        type=_host_name,
        action="append",
        default=[],
        metavar="NAME",
        help="a name under which a proxy serves --http, and which it forwards as Host; may be repeated",
    )
    commands = parser.add_subparsers(dest="command")
    models = commands.add_parser("models", help="list every stored model, whatever folder it was made in")
    delete = commands.add_parser("delete", help="delete stored models, whatever folder they were made in")
    delete.add_argument("model_ids", metavar="ID", nargs="*")
    delete.add_argument("--all", action="store_true", help="every model in the store")
    call = commands.add_parser("call", help="run one tool and print its JSON result")
    call.add_argument("tool", metavar="TOOL")
    call.add_argument(
        "arguments",
        metavar="JSON",
        nargs="?",
        default="{}",
        help="the tool's arguments, or - to read them from standard input",
    )
    # The same options are taken before and after a command.
    for level in parser, call, models, delete:
        unset, allow = (None, "allow") if level is parser else (argparse.SUPPRESS, "allow_after")
        level.add_argument(
            "--allow",
            dest=allow,
            type=Path,
            action="append",
            default=[],
            metavar="DIR",
            help="a folder to read and write in; may be repeated (default: the working folder and the host's roots)",
        )
        level.add_argument(
            "--store",
            type=Path,
            default=unset,
            metavar="DIR",
            help="where models are kept (default: the user's data folder)",
        )
        level.add_argument(
            "--memory",
            type=_size,
            default=unset,
            metavar="SIZE",
            help="the memory budget, such as 512MB (default: half of what is available)",
        )
        level.add_argument(
            "--cluster",
            default=unset,
            metavar="ADDRESS",
            help="a Dask scheduler, for folders of Parquet parts",
        )
    return parser


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)i?b?", text.lower())
    if not match or (size := int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))) < _SMALLEST_MEMORY:
        raise argparse.ArgumentTypeError(f"'{text}' is not a size of 1MB or more, such as 512MB or 4GB")
    return size


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"'{text}' is not a port from 1 to 65535")
    return int(text)


def _host_name(text: str) -> str:
    """A whole URL will do, since that is what people have at hand."""
    if not (name := urlsplit(text if "//" in text else f"//{text}").hostname) or "*" in name:
        raise argparse.ArgumentTypeError(f"'{text}' is not a host name such as pca.example.org")
    return name


def _available_memory() -> int:
    import psutil

    from pca_core.runtime.machine import memory_cap

    available: int = psutil.virtual_memory().available
    return min(available, memory_cap() or available)


def _serve(options: argparse.Namespace, open_workspace: Callable[[], "Workspace"]) -> int:
    import anyio

    from pca_server.protocol.server import build_server, serve_stdio

    @functools.cache
    def load() -> "Answers":
        from pca_server.protocol.answers import Answers

        answers = Answers(open_workspace())
        # What is loaded by now lives as long as the server, so no collection need look at it again.
        gc.freeze()
        return answers

    # Over HTTP, roots would let any client name the folders that it may read.
    server = build_server(load, follows_roots=not options.allow and options.http is None)
    if options.http is None:
        if sys.platform == "win32":
            # On Windows, loading a native library can hang behind the pending read of standard input.
            for module in filter(importlib.util.find_spec, _NATIVE_MODULES):
                importlib.import_module(module)
            load()
        anyio.run(serve_stdio, server)
        return 0
    from pca_server.protocol.http import serve_http

    load()
    if not (token := os.environ.get("PCA_MCP_TOKEN", "").strip()):
        token = secrets.token_urlsafe(32)
        print(f"Bearer token: {token}", file=sys.stderr, flush=True)
    serve_http(server, options.host or "127.0.0.1", options.http, token, options.public_host)
    return 0


def _call(tool: str, text: str, workspace: "Workspace") -> int:
    from pca_server.supervision import Call
    from pca_server.tools.dispatch import ToolError, run_tool
    from pca_server.tools.tool import Picture

    try:
        arguments: Any = json.loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        arguments = error
    if not isinstance(arguments, dict):
        print(
            f"invalid_argument: the arguments must be one JSON object ({str(arguments)[:100]}).",
            file=sys.stderr,
        )
        return 1
    call = Call(workspace.budget, _progress_bar() if sys.stderr.isatty() else None)
    try:
        result = run_tool(tool, arguments, workspace, call)
    except ToolError as error:
        print(_clear_line() + str(error), file=sys.stderr)
        return 1
    finally:
        # After an interrupt, this stops the helper threads too.
        call.cancelled.set()
    print(_clear_line(), end="", file=sys.stderr, flush=True)
    print(json.dumps({"text": result.text} if isinstance(result, Picture) else result.as_json()))
    return 0


def _clear_line() -> str:
    return f"\r{'':{_BAR_WIDTH + 32}}\r" if sys.stderr.isatty() else ""


def _progress_bar() -> Callable[[str, float | None], None]:
    drawn = 0.0

    def draw(stage: str, fraction: float | None) -> None:
        nonlocal drawn
        if (now := time.monotonic()) - drawn > _BAR_SECONDS:
            drawn = now
            bar = " " * (int(now * 10) % _BAR_WIDTH) + "#" if fraction is None else "#" * int(fraction * _BAR_WIDTH)
            amount = "" if fraction is None else f"{fraction:.0%}"
            print(f"\r[{bar:{_BAR_WIDTH}}] {amount:>4} {stage:24}", end="", file=sys.stderr, flush=True)

    return draw
