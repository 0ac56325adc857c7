"""Streamable HTTP, always behind a bearer token and checks of Host and Origin."""

import hmac
import re
import socket
from collections.abc import Sequence
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from pca_server import limits

_LOOPBACK = ["127.0.0.1", "localhost", "::1"]
_MISDIRECTED = 421


def http_app(server: Server[Any], host: str, token: str, public_names: Sequence[str]) -> ASGIApp:
    """The SDK checks hosts by itself only on loopback, and its own authentication is for OAuth."""
    names = [f"[{name}]" if ":" in name else name for name in (*_LOOPBACK, *_own_names(host), *public_names)]
    origins = [f"{scheme}://{name}" for name in names for scheme in ("http", "https")]
    security = TransportSecuritySettings(
        allowed_hosts=[*names, *(f"{name}:*" for name in names)],
        allowed_origins=[*origins, *(f"{origin}:*" for origin in origins)],
    )
    app = server.streamable_http_app(transport_security=security, max_request_body_size=limits.REQUEST_BYTES)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else _refusal(Headers(scope=scope), token, names)
        await (refusal or app)(scope, receive, send)

    return guarded


def serve_http(server: Server[Any], host: str, port: int, token: str, public_names: Sequence[str]) -> None:
    uvicorn.run(
        http_app(server, host, token, public_names),
        host=host,
        port=port,
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=2,
    )


def _refusal(headers: Headers, token: str, names: Sequence[str]) -> JSONResponse | None:
    if not _bears(headers.get("authorization", ""), token):
        body = {"error": "invalid_token", "error_description": "Send the header Authorization: Bearer TOKEN."}
        return JSONResponse(body, 401, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
    # The SDK refuses this too, but without the remedy.
    if re.sub(r":\d+$", "", headers.get("host", "")).lower() not in map(str.lower, names):
        advice = "Host does not name this server. Behind a proxy, start it with --public-host NAME."
        return JSONResponse({"error": "unknown_host", "error_description": advice}, _MISDIRECTED)
    return None


def _bears(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), token.encode())


def _own_names(host: str) -> list[str]:
    """A server on every interface answers to the machine's name and its addresses."""
    names = [host]
    if host in ("0.0.0.0", "::"):
        import psutil

        addresses = [address for found in psutil.net_if_addrs().values() for address in found]
        names = [
            socket.gethostname(),
            *(a.address for a in addresses if a.family in (socket.AF_INET, socket.AF_INET6)),
        ]
    return names
