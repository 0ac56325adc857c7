"""Streamable HTTP, always behind a bearer token and checks of Host and Origin."""

import hmac
import socket
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from pca_server import limits

_LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]


def http_app(server: Server[Any], host: str, token: str) -> ASGIApp:
    """The SDK checks hosts by itself only on loopback, and its own authentication is for OAuth."""
    names = _LOOPBACK + _own_names(host)
    origins = [f"{scheme}://{name}" for name in names for scheme in ("http", "https")]
    security = TransportSecuritySettings(
        allowed_hosts=[*names, *(f"{name}:*" for name in names)],
        allowed_origins=[*origins, *(f"{origin}:*" for origin in origins)],
    )
    app = server.streamable_http_app(transport_security=security, max_request_body_size=limits.REQUEST_BYTES)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _bears(Headers(scope=scope).get("authorization", ""), token):
            await app(scope, receive, send)
        else:
            body = {
                "error": "invalid_token",
                "error_description": "Send the header Authorization: Bearer TOKEN.",
            }
            await JSONResponse(body, 401, {"WWW-Authenticate": 'Bearer error="invalid_token"'})(scope, receive, send)

    return guarded


def serve_http(server: Server[Any], host: str, port: int, token: str) -> None:
    uvicorn.run(
        http_app(server, host, token),
        host=host,
        port=port,
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=2,
    )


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
    return [f"[{name}]" if ":" in name else name for name in names]
