"""pca_diagnose: how far the fit can be believed, and how many components summarise the table."""

from pca_core.inference import separation
from pca_core.inference.adequacy import adequacy
from pca_core.inference.numerics import numerics
from pca_core.inference.outliers import watch_fitted_rows
from pca_core.inference.retention import retention
from pca_core.inference.stability import stability
from pca_core.inference.verdict import groups_of
from pca_schemas.diagnose import DiagnoseArguments, DiagnoseResult
from pca_server.analysis import Analysis, verdict_of
from pca_server.reports.diagnose import LISTED_COMPONENTS, Diagnosis, diagnose_result
from pca_server.tools.tool import Tool
from pca_server.wording.warnings import ABOUT_THE_AXES, reminders
from pca_server.workspace import Workspace

_OUTLIER_ROWS, _MOST_OUTLIER_ROWS = 10, 200


def run(arguments: DiagnoseArguments, workspace: Workspace) -> DiagnoseResult:
    record = workspace.store.load(arguments.model_id)
    analysis, verdict = Analysis.of(record, workspace), verdict_of(record, workspace)
    model, checks = analysis.model, set(arguments.checks)
    evidence = analysis.evidence(
        arguments.seed, is_thorough="numerics" in checks and "checks" in arguments.model_fields_set
    )
    found = Diagnosis(verdict, reminders(model, verdict, record.warnings, also=ABOUT_THE_AXES))
    if "retention" in checks:
        found.retention = retention(evidence)
    groups = groups_of(verdict)
    # A group, or the recommended count, may reach beyond the cut.
    reach = [
        model.n_components,
        *(group[-1] for group in groups),
        found.retention.recommended if found.retention else 0,
    ]
    listed = min(max(reach), LISTED_COMPONENTS)
    if "gaps" in checks:
        found.gaps = separation.gaps(evidence, verdict, listed)
    if "stability" in checks and model.independent_rows and not model.is_trending and evidence.sample:
        found.stability = stability(evidence, evidence.sample, listed, groups)
    if "numerics" in checks:
        found.numerics = numerics(evidence)
    if "outliers" in checks and model.has_rows:
        found.watch = watch_fitted_rows(model, analysis.rows, min(arguments.limit or _OUTLIER_ROWS, _MOST_OUTLIER_ROWS))
        found.outliers = found.watch.worst(analysis.ordering)
        found.outlier_names = analysis.names_at([row.position for row in found.outliers])
    if "adequacy" in checks:
        found.adequacy = adequacy(evidence)
    return diagnose_result(arguments, evidence, found)


TOOL = Tool(
    "pca_diagnose",
    "Diagnose a PCA",
    "How many components (or factors) summarise the table, possibly none, and which fitted rows are outliers. Also "
    "the evidence: spectrum, gaps, bootstrap, KMO and Bartlett, numerical checks. The number is advice on size; "
    "whether an axis can be read is the verdict's answer.",
    DiagnoseArguments,
    DiagnoseResult,
    run,
    read_only=True,
)
