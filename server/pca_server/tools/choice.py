"""What pca_fit and pca_inspect share: from the arguments to the rows and columns meant, and the doubts about them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pca_core.arrays import pick, without
from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.options import Method
from pca_core.steps.changes import Changes
from pca_core.steps.indicators import MOST_LEVELS, Categories
from pca_schemas.table import ShapedTableArguments
from pca_server.tables.origin import Origin
from pca_server.tables.plan import Coding
from pca_server.tables.selection import Selection, select_columns
from pca_server.tables.shape.categories import category_coding, distinct_words
from pca_server.tables.shape.coding import find_codings
from pca_server.tables.shape.differencing import plan_differencing
from pca_server.tables.sheet import Role
from pca_server.tables.survey.roles import Roles, assign_roles
from pca_server.tables.survey.suspects.blocks import outside_the_block, unlike_rows
from pca_server.tables.survey.suspects.cells import suspect_cells
from pca_server.tables.survey.suspects.codes import missing_value_codes
from pca_server.tables.survey.suspects.columns import fitted_totals, suspect_columns
from pca_server.tables.survey.suspects.findings import CertainCode, FreeText
from pca_server.tables.survey.suspects.rows import rows_left_out
from pca_server.tables.survey.suspects.shape import wrong_shape
from pca_server.tables.table import Table
from pca_server.wording.warnings import word_table_finding
from pca_server.wording.worded import Asked
from pca_server.workspace import Workspace

# In a small table nearly every row may have its own level. With more words than this, they are not levels.
_FEW_WORDS = 12


@dataclass(frozen=True)
class Choice:
    arguments: ShapedTableArguments
    origin: Origin
    table: Table
    roles: Roles
    selection: Selection
    method: Method = "pca"
    # The fitted columns that are categories, and those that were named as such but hold free text.
    categorical: tuple[int, ...] = ()
    free_text: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        arguments: ShapedTableArguments,
        workspace: Workspace,
        weight_name: str | None = None,
        method: Method = "pca",
    ) -> "Choice":
        origin = workspace.loader.locate(arguments)
        table = workspace.loader.load(origin)
        roles, missing = assign_roles(table), origin.read.missing_values or ()
        selection = select_columns(
            table, roles, arguments.columns, arguments.exclude, arguments.label_column, weight_name, method
        )
        codings, categorical, free_text = list[Coding](), list[int](), list[int]()
        if method in ("mca", "famd"):
            named = selection.columns.tolist()
            words = distinct_words(table, [column for column in named if table.is_text[column]])
            free_text = [column for column, own in words.items() if _is_free_text(len(own), roles.others.get(column))]
            selection = replace(selection, columns=without(selection.columns, free_text))
            categorical = [
                column
                for column in selection.columns.tolist()
                if method == "mca" or column in words or roles.others.get(column) == "category"
            ]
            codings = [category_coding(table.names[c], words[c], missing) for c in categorical if c in words]
        outside = [
            c
            for c in selection.columns[~table.in_matrix[selection.columns]].tolist()
            if not (c in categorical and table.is_text[c])
        ]
        if selection.weight is not None and not table.in_matrix[selection.weight]:
            outside.append(selection.weight)
        free_names = tuple(table.names[column] for column in free_text)
        if codings := codings + find_codings(table, outside, missing):
            origin = replace(origin, shaping=replace(origin.shaping, codings=tuple(codings)))
            table = workspace.loader.load(origin)
            roles = assign_roles(table)
        return cls(arguments, origin, table, roles, selection, method, tuple(categorical), free_names)

    @property
    def categories(self) -> Categories:
        labels = self.table.declared.value_labels
        return {self.table.names[column]: labels.get(column, {}) for column in self.categorical}

    def differenced(self, step: Changes, logs_all: bool, workspace: Workspace) -> "Choice":
        """The same choice of columns, as their changes."""
        plan = plan_differencing(self.table, self.roles, self.selection, step, logs_all)
        origin = replace(self.origin, shaping=replace(self.origin.shaping, differencing=plan))
        return replace(self, origin=origin, table=workspace.loader.load(origin))

    @property
    def asked(self) -> Asked:
        given = self.arguments.model_dump(mode="json", exclude_defaults=True, exclude={"data", "text"})
        return Asked(given, pick(self.table.names, self.selection.columns))

    def findings(self, are_logged: bool = False) -> list[Finding]:
        """What the caller has settled is not doubted again."""
        arguments, table, roles, columns = self.arguments, self.table, self.roles, self.selection.columns
        findings = rows_left_out(table)
        findings += [FreeText(columns=self.free_text)] if self.free_text else []
        columns = without(columns, self.categorical)
        if arguments.input_kind == "covariance" or not len(columns):
            return findings
        shape = wrong_shape(table, roles, columns, self.origin.shaping, arguments.columns is not None, self.method)
        findings += [shape] if shape else []
        findings += suspect_cells(table, columns)
        if self.origin.read.missing_values is None:
            findings += missing_value_codes(table, columns, are_logged and not arguments.pivot)
        if arguments.columns is None:
            findings += suspect_columns(table, roles, columns)
            findings += [] if arguments.transpose or arguments.pivot else outside_the_block(table, columns)
        if arguments.transpose and arguments.rows is None:
            findings += unlike_rows(table, self.selection.label)
        if not self.origin.read.keep_totals:
            findings += fitted_totals(table, roles)
        return findings


def _is_free_text(n_words: int, role: Role | None) -> bool:
    """Addresses are never levels, since those are quoted."""
    return n_words > MOST_LEVELS or role == "address" or (role != "category" and n_words > _FEW_WORDS)


def refuse_unsettled(findings: Iterable[Finding], asked: Asked) -> None:
    for finding in findings:
        if isinstance(finding, CertainCode):
            raise PcaError("ambiguous_table", word_table_finding(finding, asked).message)
