"""Warnings about missing cells, and the rows and columns that they cost."""

from pca_core import findings as found
from pca_core.phrases import count_of, quoted
from pca_core.steps.indicators import MISSING_LEVEL
from pca_server.wording.phrases import percent, some_of
from pca_server.wording.worded import Fix, Setting, Worded, worded

# Dropping the incomplete rows is offered only if it keeps this share of them, and this many.
_KEPT_SHARE, _FEWEST_KEPT = 0.5, 10
# So few rows are all named. Of more, only some examples are.
_ALL_NAMED, _EXAMPLES = 10, 5


def word_missing_finding(finding: found.Finding, setting: Setting) -> Worded:
    match finding:
        case found.EmptyColumns(wholly_empty):
            how = "empty" if wholly_empty else "more than half empty"
            return worded(finding, f"Left out as {how}: {quoted(finding.columns)}.")
        case found.DroppedRows():
            return _dropped_rows(finding, setting)
        case found.MissingAnswers(count):
            headline = f"In {quoted(finding.columns)}, a missing answer is a level of its own ({count:,} in all)."
            advice = (
                f"It is named '{MISSING_LEVEL}', and never guessed. An axis of such levels shows who skips questions."
            )
            return worded(finding, headline, advice, _dropping_fix(setting))
        case found.BlankCounts(count):
            return worded(finding, f"{count_of(count, 'blank cell')} counted as 0.", "missing='drop' drops such rows.")
        case found.ImputedCells():
            return _imputed_cells(finding, setting)
        case found.IncompleteNewRows(projected, without_result):
            sentences = []
            if projected:
                rows = count_of(projected, "row")
                sentences.append(f"Cells were missing in {rows}, which were projected from the cells that they have.")
            if without_result:
                sentences.append(f"The result is null for {count_of(without_result, 'row')} with too few values.")
            return worded(finding, sentences[0], " ".join(sentences[1:]))
    raise TypeError(f"no words for {type(finding).__name__}")


def _dropped_rows(finding: found.DroppedRows, setting: Setting) -> Worded:
    named = finding.count if finding.count <= _ALL_NAMED else _EXAMPLES
    rows, names = count_of(finding.count, "row"), some_of(setting.row_names(finding.rows[:named]), finding.count, named)
    fix = _under(setting, "impute") if finding.could_be_imputed else {}
    if finding.reason == "incomplete":
        headline = (
            f"Dropped {finding.count:,} of {finding.n_rows:,} rows ({percent(finding.count / finding.n_rows)}) for "
            f"missing cells in {quoted(finding.columns)}."
        )
        detail = f"{'The row is' if finding.count == 1 else 'The rows are'} {names}."
        if fix and setting.model.options.has_categories:
            detail += " The fix keeps them, with a missing answer as a level of its own."
        return worded(finding, headline, detail, fix)
    why = {
        "mostly empty": "with more than half of the cells missing",
        "empty": "without any value",
        "no weight": "without a weight",
        "zero weight": "of weight zero",
        "no counts": "without any count",
    }[finding.reason]
    return worded(
        finding, f"Left out {rows} {why}: {names}.", "If you need them, the fix fills them in." if fix else "", fix
    )


def _imputed_cells(finding: found.ImputedCells, setting: Setting) -> Worded:
    headline = (
        f"Imputed {count_of(finding.count, 'cell')} ({percent(finding.share_of_cells)}) in {quoted(finding.columns)}."
    )
    if finding.rank:
        details = [
            f"They come from a regularised PCA of rank {finding.rank}, in {count_of(finding.iterations, 'iteration')}."
        ]
    else:
        details = ["They are column means (rank 0), since the other columns do not predict them."]
    if finding.outside_observed_range:
        details.append(
            f"{finding.outside_observed_range:,} of them fell outside their column's observed range, in "
            f"{quoted(finding.columns_outside, 3)}."
        )
    if finding.rows:
        details.append(f"Most of the cells were imputed in rows such as {quoted(setting.row_names(finding.rows[:5]))}.")
    enough_left = finding.complete_rows >= max(_KEPT_SHARE * setting.model.n_rows, _FEWEST_KEPT)
    if enough_left:
        details.append(f"Dropping instead would keep {finding.complete_rows:,} of {setting.model.n_rows:,} rows.")
    return worded(finding, headline, " ".join(details), _under(setting, "drop") if enough_left else {})


def _dropping_fix(setting: Setting) -> Fix:
    """If no more rows would go than have a missing answer, and those are few enough."""
    columns = setting.model.columns
    incomplete = sum(
        share for name, share in zip(columns.names, columns.centre, strict=True) if name.endswith(MISSING_LEVEL)
    )
    return _under(setting, "drop") if incomplete <= 1 - _KEPT_SHARE else {}


def _under(setting: Setting, mode: str) -> Fix:
    """Only missing="auto" leaves out the columns that are mostly empty, so they must now be excluded."""
    emptiness = [each for each in setting.model.warnings if isinstance(each, found.EmptyColumns)]
    mostly_empty = [name for each in emptiness if not each.wholly_empty for name in each.columns]
    if setting.model.options.missing == "impute":
        # That was asked for.
        return {}
    return {"missing": mode, **(setting.asked.excluding(mostly_empty) if mostly_empty else {})}
