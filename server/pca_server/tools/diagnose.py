"""pca_diagnose: which components can be believed."""

from pca_core.checks.fit_notices import repeated_notices
from pca_core.diagnosis import separation
from pca_core.diagnosis.adequacy import adequacy
from pca_core.diagnosis.evidence import Evidence
from pca_core.diagnosis.numerics import numerics
from pca_core.diagnosis.outliers import watch_fitted_rows
from pca_core.diagnosis.retention import retention
from pca_core.diagnosis.stability import stability
from pca_schemas.diagnose import DiagnoseArguments, DiagnoseResult
from pca_server.analysis import Analysis
from pca_server.reports.diagnose import Findings, diagnose_result
from pca_server.tools.tool import Tool
from pca_server.workspace import Workspace

_JUDGED_COMPONENTS = 20
_OUTLIER_ROWS, _MOST_OUTLIER_ROWS = 10, 200


def run(arguments: DiagnoseArguments, workspace: Workspace) -> DiagnoseResult:
    analysis = Analysis.of(workspace.store.load(arguments.model_id), workspace)
    model, checks = analysis.model, set(arguments.checks)
    evidence, found = Evidence(model, analysis.rows, arguments.seed), Findings(repeated_notices(model))
    # Groups stop at the recommended count, so gaps and stability need it too.
    if checks & {"retention", "gaps", "stability"}:
        found.retention = retention(evidence)
        found.notices = repeated_notices(model, real=found.retention.recommended)
        judged = min(max(model.n_components, found.retention.recommended), _JUDGED_COMPONENTS)
        found.groups = separation.groups(evidence, min(found.retention.recommended, max(model.n_components + 1, 50)))
        if "gaps" in checks:
            found.gaps = separation.gaps(evidence, judged)
        if "stability" in checks and evidence.sample:
            found.stability = stability(evidence, evidence.sample, judged, found.groups)
    if "numerics" in checks:
        found.numerics = numerics(evidence)
    if "outliers" in checks and analysis.model.has_rows:
        found.watch = watch_fitted_rows(model, analysis.rows, min(arguments.limit or _OUTLIER_ROWS, _MOST_OUTLIER_ROWS))
        found.outliers = found.watch.worst(analysis.ordering)
        found.outlier_names = analysis.names_at([row.position for row in found.outliers])
    if "adequacy" in checks:
        found.adequacy = adequacy(evidence)
    return diagnose_result(arguments, evidence, found)


TOOL = Tool(
    "pca_diagnose",
    "Diagnose a PCA",
    "Says how many components are real (possibly none) and which to interpret alone, only together, or not at all. "
    "Call it before interpreting components or choosing their number; it looks beyond the kept ones. Gives retention "
    "rules with one recommendation, the spectrum, eigenvalue gaps, bootstrap stability, outliers among the fitted "
    "rows, "
    "KMO and Bartlett, and numerical checks.",
    DiagnoseArguments,
    DiagnoseResult,
    run,
    read_only=True,
)
