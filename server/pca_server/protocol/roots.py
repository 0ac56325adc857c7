"""The folders that the host says it has open. A server without --allow may use them too."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mcp_types as types
from mcp import MCPError
from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

_QUESTION = "roots"
# A host answers from memory. One that has not by then should not delay every later call as well.
_PATIENCE_SECONDS = 3


class HostRoots:
    """They are asked for at each request, since a person can add or remove a folder at any time."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted
        self.folders: list[Path] = []

    async def refresh(self, context: ServerRequestContext[Any, Any], params: Any) -> types.InputRequiredResult | None:
        """From protocol 2026-07-28 a server asks by returning its question, and the host repeats the request."""
        capabilities = context.session.client_capabilities
        if not self._wanted or capabilities is None or capabilities.roots is None:
            return None
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            self.folders = _local_folders(await self._ask(context))
        elif isinstance(params, types.InputResponseRequestParams):
            if params.input_responses is None:
                return types.InputRequiredResult(input_requests={_QUESTION: types.ListRootsRequest()})
            self.folders = _local_folders(params.input_responses.get(_QUESTION))
        return None

    async def _ask(self, context: ServerRequestContext[Any, Any]) -> types.ListRootsResult | None:
        related = ServerMessageMetadata(related_request_id=context.request_id)
        try:
            return await context.session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, _PATIENCE_SECONDS, related
            )
        except MCPError as error:
            self._wanted = error.code != types.REQUEST_TIMEOUT
        except ValidationError:
            pass
        return None


def _local_folders(answer: object) -> list[Path]:
    if not isinstance(answer, types.ListRootsResult):
        return []
    addresses = [urlsplit(str(root.uri)) for root in answer.roots]
    return [Path(url2pathname(address.path)) for address in addresses if address.netloc in ("", "localhost")]
