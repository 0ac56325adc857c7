"""pca_delete: remove stored models."""

from pca_schemas.models import DeleteArguments, DeleteResult
from pca_server.tools.tool import Tool
from pca_server.workspace import Workspace


def run(arguments: DeleteArguments, workspace: Workspace) -> DeleteResult:
    model_ids = list(dict.fromkeys(arguments.model_ids))
    workspace.store.delete(model_ids)
    return DeleteResult(deleted=model_ids)


TOOL = Tool(
    "pca_delete",
    "Delete PCA models",
    "Delete stored models for good, with any inline data they keep. Source and output files are not touched.",
    DeleteArguments,
    DeleteResult,
    run,
    destructive=True,
)
