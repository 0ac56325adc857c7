"""pca_models: the stored models."""

from itertools import islice

from pca_core.phrases import clip
from pca_schemas.models import ModelsArguments, ModelsResult, StoredModel
from pca_server.reports.trimming import Part, trimmed
from pca_server.store.schema import Heading
from pca_server.tools.tool import Tool
from pca_server.wording import omitted
from pca_server.workspace import Workspace

_LONGEST_PAGE, _UNREADABLE = 200, 10


def stored_model(heading: Heading) -> StoredModel:
    shown = heading.model_dump(include=set(StoredModel.model_fields))
    return StoredModel(**{**shown, "source": clip(heading.source, 300)})


def run(arguments: ModelsArguments, workspace: Workspace) -> ModelsResult:
    headings, unreadable = workspace.store.headings()
    later = headings[arguments.offset :]
    page = later[: min(arguments.limit, _LONGEST_PAGE)]
    result = ModelsResult(
        models=[stored_model(heading) for heading in page],
        total=len(headings),
        unreadable=dict(islice(unreadable.items(), _UNREADABLE)) or None,
        omitted=[],
    )
    return trimmed(result, [Part(("models",), 1, omitted.models(arguments.offset), beyond=len(later) - len(page))])


TOOL = Tool(
    "pca_models",
    "List PCA models",
    "List stored models, newest first. They survive restarts.",
    ModelsArguments,
    ModelsResult,
    run,
    read_only=True,
)
