"""pca_inspect: the table as a fit would take it. Nothing is stored."""

from pca_schemas.inspect import InspectArguments, InspectResult
from pca_schemas.table import ShapedTableArguments
from pca_server.reports.inspect import Inspection
from pca_server.supervision import current_call
from pca_server.tables.survey.suspects.findings import SingleColumn
from pca_server.tables.survey.suspects.shape import mostly_categories
from pca_server.tools.choice import Choice
from pca_server.tools.tool import Tool
from pca_server.wording.warnings import word_table_finding
from pca_server.wording.worded import merge
from pca_server.workspace import Workspace


def run(arguments: InspectArguments, workspace: Workspace) -> InspectResult:
    choice = Choice.of(arguments, workspace)
    table, findings, asked = choice.table, choice.findings(), choice.asked
    if arguments.columns:
        # Looking at one column is no mistake.
        findings = [finding for finding in findings if not isinstance(finding, SingleColumn)]
    if (
        not len(choice.roles.measurements)
        and (categories := mostly_categories(table, choice.roles, 0))
        and categories.columns
    ):
        findings.append(categories)
    warnings = merge(word_table_finding(finding, asked) for finding in findings)
    result = Inspection(arguments, choice.origin, table, choice.roles, choice.selection).result(warnings)
    current_call.get().confirm_sources()
    return result


TOOL = Tool(
    "pca_inspect",
    "Look at a table",
    "See a table whose columns you do not know: its size, a few rows, and each column's role, gaps, and range and "
    "skew or levels. Takes pca_fit's arguments for choosing and shaping a table. Stores nothing.",
    InspectArguments,
    InspectResult,
    run,
    read_only=True,
    as_in_fit=tuple(name for name in ShapedTableArguments.model_fields if name != "path"),
)
