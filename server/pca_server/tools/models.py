"""pca_models: the stored models."""

from itertools import islice

from pca_core.phrases import clip
from pca_schemas.models import ModelsArguments, ModelsResult, StoredModel
from pca_server.reports.budget import page_note, share, within_budget
from pca_server.store.record import Heading
from pca_server.tools.tool import Tool
from pca_server.workspace import Workspace

_LONGEST_PAGE, _UNREADABLE = 200, 10


def stored_model(heading: Heading) -> StoredModel:
    shown = {name: value for name, value in vars(heading).items() if name != "folders"}
    return StoredModel(**{**shown, "source": clip(heading.source, 300)})


def run(arguments: ModelsArguments, workspace: Workspace) -> ModelsResult:
    headings, unreadable = workspace.store.headings()
    page = headings[arguments.offset :][: min(arguments.limit, _LONGEST_PAGE)]

    def build(detail: float) -> ModelsResult:
        count = share(len(page), detail, 1)
        return ModelsResult(
            models=[stored_model(heading) for heading in page[:count]],
            total=len(headings),
            unreadable=dict(islice(unreadable.items(), _UNREADABLE)) or None,
            omitted=page_note("models", arguments.offset, count, len(headings), "pca_models"),
        )

    return within_budget(build)


TOOL = Tool(
    "pca_models",
    "List PCA models",
    "List stored models, newest first. They survive restarts.",
    ModelsArguments,
    ModelsResult,
    run,
    read_only=True,
)
