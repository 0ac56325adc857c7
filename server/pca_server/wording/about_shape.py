"""Warnings that the table is probably not the one meant."""

from dataclasses import asdict

from pca_core.phrases import count_of, quoted
from pca_server.tables.survey.suspects import findings as found
from pca_server.wording.phrases import short
from pca_server.wording.worded import Asked, Fix, Worded, worded

_EVIDENCE = {
    "format": "as always in this format",
    "header": "since the header puts them in groups",
    "labels": "since the rows name what was measured",
    "sizes": "since they are alike while the rows differ vastly in size",
}
# These name columns or rows of the table as it stands, which reshaping would take away.
_ABOUT_THIS_SHAPE = (
    "log_columns",
    "positive",
    "columns",
    "exclude",
    "weight_column",
    "label_column",
    "rows",
    "exclude_rows",
    "annotations",
)


def word_shape(finding: found.WrongShape, asked: Asked) -> Worded:
    match finding:
        case found.SamplesInColumns(evidence, rows, samples):
            compared = f" (such as '{short(rows[0])}')" if rows else ""
            headline = f"The samples seem to be the columns (such as '{short(samples[0])}'), {_EVIDENCE[evidence]}."
            detail = f"As it stands, the rows{compared} are compared; to compare the columns, transpose."
            return worded(finding, headline, detail, _reshaping(asked, transpose=True))
        case found.LongTable(pivot, n_levels):
            headline = (
                f"This seems to be a long table: '{short(pivot.values or '')}' holds the values of {n_levels:,} "
                f"variables, which '{short(pivot.columns)}' names."
            )
            detail = f"Pivot it to one row for each {quoted(pivot.rows)}, or for fewer of those with an aggregate."
            arguments = {name: value for name, value in asdict(pivot).items() if value} | {"rows": list(pivot.rows)}
            return worded(finding, headline, detail if len(pivot.rows) > 1 else "", _reshaping(asked, pivot=arguments))
        case found.SquareMatrix(kind, is_valid):
            headline = f"This seems to be a symmetric matrix of {kind}, not rows of samples."
            if kind == "distances":
                return worded(
                    finding, headline, "Its PCA is not its map: that is classical scaling. Give the rows behind it."
                )
            if not is_valid:
                return worded(
                    finding, headline, "input_kind='covariance' needs its diagonal, and no negative eigenvalue."
                )
            takes_it = not asked.gives("preprocess", "log_columns", "weight_column", "top_variable")
            detail = "With input_kind='covariance', give sample_size too for a verdict."
            return worded(finding, headline, detail, {"input_kind": "covariance"} if takes_it else {})
        case found.SingleColumn():
            return worded(
                finding, f"Only one column, {quoted(finding.columns)}, is fitted, so PC1 is just that column."
            )
        case found.MostlyCategories(n_fitted):
            headline = (
                f"Most columns are categories, which a PCA leaves out: {len(finding.columns):,}, such as "
                f"{quoted(finding.columns[:2])}, against {count_of(n_fitted, 'numeric one')}."
            )
            return worded(finding, headline, *remedy_for_categories(finding, asked))
    raise TypeError(f"no words for {type(finding).__name__}")


def remedy_for_categories(finding: found.MostlyCategories, asked: Asked) -> tuple[str, Fix]:
    if finding.levels and "levels" not in asked.arguments.get("read", {}):
        levels = list(finding.levels)
        return f"Answers in words are fitted with read.levels={levels}.", asked.reading(levels=levels)
    # One number among categories is something to describe the rows by. Several are part of the subject.
    method = "famd" if finding.n_fitted > 1 else "mca"
    advice = "method='mca' fits the categories, and 'famd' fits them with the numbers."
    if finding.two_level:
        examples = quoted(finding.two_level[:2])
        advice += f" In a PCA, those with two levels, such as {examples}, are 0 and 1 if named in `columns`."
    is_refused = asked.gives("preprocess", "top_variable", "log_columns", "input_kind", "positive")
    return advice, {} if is_refused else {"method": method}


def _reshaping(asked: Asked, **fix: object) -> Fix:
    takes_changes = asked.arguments.get("preprocess") in ("difference", "log_return")
    return {} if takes_changes or asked.gives(*_ABOUT_THIS_SHAPE) else fix
