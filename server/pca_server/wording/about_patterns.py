"""Warnings that the axes show how the data came about: a trend, a depth of counting, a long tail, a gradient."""

from pca_core import findings as found
from pca_core.phrases import count_of, quoted
from pca_server.wording.phrases import percent, sample_size, some_of
from pca_server.wording.worded import Fix, Setting, Worded, worded


def word_pattern(finding: found.Finding, setting: Setting) -> Worded:
    match finding:
        case found.DependentRows():
            return _dependence(finding, setting)
        case found.SizeEffect(correlation, lowest, highest):
            headline = (
                f"PC{finding.components[0]} follows the rows' totals (r = {correlation:.2f}), which run from "
                f"{lowest:,.0f} to {highest:,.0f}: it shows how much was counted, not what."
            )
            advice = "Unless size is the point, use preprocess='log_counts' for reads, or 'hellinger' for species."
            return worded(finding, headline, advice, {"preprocess": "log_counts"})
        case found.SkewedColumns(share, is_whole_table, unloggable):
            headline = (
                f"A few very high values weigh on PC{finding.components[0]}: long-tailed columns make {percent(share)} "
                "of it."
            )
            if is_whole_table:
                return worded(finding, headline, "Logarithms would let every row count.", {"log_columns": ["*"]})
            skewed = finding.columns + unloggable
            detail = f"The skew is above 2 in {count_of(len(skewed), 'column')}: {quoted(skewed)}. Logarithms would "
            detail += "let every row count"
            detail += f"; negative values leave {quoted(unloggable, 3)} without one." if unloggable else "."
            logged = [*setting.asked.arguments.get("log_columns", ()), *finding.columns]
            return worded(finding, headline, detail, {"log_columns": logged})
        case found.Arch():
            later = f"PC{finding.components[1]}"
            headline = (
                f"{later} is largely a curve of PC1: the rows lie along one bent gradient, and "
                f"{later} is not a second one."
            )
            return worded(finding, headline, "Read the rows' order along the arch; its two ends are not alike.")
        case found.RowsWithoutCounts(count):
            names = setting.row_names(finding.rows)
            headline = f"{count_of(count, 'row')} with no counts at all stayed zeros: {some_of(names, count)}."
            excluded = [*setting.asked.arguments.get("exclude_rows", ()), *names]
            return worded(finding, headline, fix={"exclude_rows": excluded} if len(names) == count else {})
    raise TypeError(f"no words for {type(finding).__name__}")


def _dependence(finding: found.DependentRows, setting: Setting) -> Worded:
    model = setting.model
    assert model.dependence
    following = f"each follows the one before (r = {model.dependence.lag_correlation:.2f})"
    if not model.is_trending:
        headline = f"The {model.n_rows:,} rows count as about {sample_size(model)}: {following}."
        return worded(finding, headline, "The verdict, the tests and the limits allow for that.")
    headline = f"The rows are a trending series, in which {following}: even unrelated series would look related."
    if model.options.takes_changes:
        return worded(finding, headline, "The changes still trend. Fit a shorter period, with where.")
    advice = "Fit the changes: preprocess='log_return' for prices and amounts that grow, else 'difference'."
    return worded(finding, headline, advice, _changes_fix(finding, setting))


def _changes_fix(finding: found.DependentRows, setting: Setting) -> Fix:
    """A fix must not undo another transformation that was asked for."""
    options = setting.model.options
    if options.method != "pca":
        return {}
    if options.preprocess == "log":
        return {"preprocess": "log_return"}
    if options.preprocess != "none":
        return {}
    return {"preprocess": "log_return" if finding.grows and not options.log_columns else "difference"}
