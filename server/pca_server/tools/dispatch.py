"""Run one tool. This is the one boundary where a failure becomes an error from the catalogue."""

import errno
import logging
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from polars.exceptions import PanicException
from pydantic import ValidationError

from pca_core.errors import OverBudgetError, PcaError
from pca_core.phrases import clip
from pca_core.runtime.blas import single_threaded_blas
from pca_core.runtime.supervision import CancelledError, supervised
from pca_schemas.base import Result
from pca_server.supervision import Call, current_call
from pca_server.tables.cells.names import nearest
from pca_server.tools.arguments import parse_arguments
from pca_server.tools.catalogue import TOOLS
from pca_server.tools.tool import Picture
from pca_server.workspace import Workspace

_LONGEST_ERROR = 3000


class ToolError(Exception):
    """Its text is all that the caller sees: a code, the cause and the remedy."""


def run_tool(name: str, given: Mapping[str, Any], workspace: Workspace, call: Call) -> Result | Picture:
    token = current_call.set(call)
    try:
        # Results are checked for NaN and infinity, so NumPy's own warnings would only be noise.
        with supervised(call), single_threaded_blas(), np.errstate(all="ignore"):
            if name not in TOOLS:
                raise PcaError("invalid_argument", f"There is no tool '{clip(name)}'.{nearest(name, list(TOOLS))}")
            tool = TOOLS[name]
            try:
                result = tool.run(parse_arguments(tool.arguments, given), workspace)
            except (Exception, PanicException):
                # A file that was caught half saved can fail in any way.
                call.confirm_sources()
                raise
            call.checkpoint("done", 1)
            return result
    except CancelledError:
        call.roll_back()
        raise
    except (Exception, PanicException) as error:
        call.roll_back()
        raise ToolError(clip(_explain(error), _LONGEST_ERROR).encode(errors="replace").decode()) from error
    finally:
        workspace.budget.release(call)
        current_call.reset(token)


def _explain(error: BaseException) -> str:
    # Polars reports a failed write as text, with the system's number in it.
    if not isinstance(error, PcaError) and (number := re.search(r"\(os error (\d+)\)", str(error))):
        error = _system_error(int(number[1]))
    if isinstance(error, MemoryError):
        error = PcaError(
            "too_large",
            "Memory ran out. Use fewer columns, or start the server with a smaller --memory so that it streams.",
        )
    elif isinstance(error, OSError):
        error = _from_system(error)
    elif isinstance(error, ValidationError) and error.errors()[0]["type"] == "finite_number":
        error = PcaError("out_of_range", "A result is beyond 64-bit floats. Check the values, or change their units.")
    if isinstance(error, OverBudgetError):
        return f"{error} Or start the server with a larger --memory."
    if isinstance(error, PcaError):
        return str(error)
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return (
        f"internal_error: a fault in pca-mcp ({type(error).__name__}). Nothing was stored. The server's log has the "
        "details."
    )


def _system_error(number: int) -> OSError:
    """On Windows the number is one of Windows' own, which OSError turns into an errno."""
    code = OSError(0, "", None, number).errno if sys.platform == "win32" else number
    return OSError(code, os.strerror(code or 0))


def _from_system(error: OSError) -> PcaError:
    """The system's words are repeated, but never its path, which may be outside the allowed folders."""
    cause = error.strerror or "input or output failed"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or error.errno is None:
        return PcaError(
            "too_large",
            f"The disk could not take the file ({cause}). Nothing was written. Free some space and try again.",
        )
    if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP):
        return PcaError("file_not_found", f"A path leads nowhere ({cause}). Check the path and --store.")
    return PcaError(
        "path_not_allowed",
        f"The system refused a file ({cause}). Check the permissions of the path and of --store.",
    )
