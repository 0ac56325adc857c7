"""Warnings about suspect values, and about rows that reading left out."""

from collections.abc import Sequence

from pca_core.findings import Finding
from pca_core.phrases import count_of, listing, quoted
from pca_server.tables.survey.suspects import findings as found
from pca_server.wording.phrases import short, some_of
from pca_server.wording.worded import Asked, Fix, Worded, worded

# Beyond this many different words in a column, reading stops counting them.
_COUNTED_WORDS = 6
_MOST_CONDITIONS = 20


def word_suspect(finding: Finding, asked: Asked) -> Worded:
    columns = quoted(finding.columns)
    match finding:
        case found.StrayWords(count, examples):
            cells = count_of(count, "cell") + (" or more" if len(examples) > _COUNTED_WORDS else "")
            shown = listing([f"'{word}' (row {row + 1}, {short(column)})" for word, row, column in examples], 4)
            return worded(finding, f"Text among numbers was read as missing, in {cells}: {shown}.")
        case found.FreeText():
            return worded(finding, f"Left out as free text, with too many different values for a category: {columns}.")
        case found.UnseenLevels(examples):
            headline = f"The fit never saw {quoted(examples, 4)}."
            return worded(finding, headline, "Such an answer counts as missing, and the row is placed by its others.")
        case found.MixedSigns():
            headline = f"In {columns}, cells differ in their percent or currency signs."
            return worded(finding, headline, "Signs were dropped, not converted.")
        case found.TableCutShort(second):
            headline = (
                f"Only the first table was read: another, '{second.title}', has {count_of(second.n_lines, 'line')}."
            )
            others = f"read.header_row={second.header_row} reads that one instead, and read.keep_notes joins the two."
            return worded(finding, headline, others)
        case found.LimitsSubstituted(count, marks):
            ways = {"<": "'<' as half of the limit", ">": "'>' as the limit"}
            how = listing([ways[mark] for mark in marks])
            headline = f"In {columns}, {count_of(count, 'cell')} beyond a detection limit were read: {how}."
            return worded(finding, headline, "To have them missing instead, list them in read.missing_values.")
        case found.ZerosApart():
            return _zeros_apart(finding, asked)
        case found.OutsideTheBlock(size, (first, last)):
            block = f"the {size:,} columns from '{short(first)}' to '{short(last)}'"
            headline = f"Unlike {block}, but fitted with them: {columns}."
            return worded(finding, headline, "Exclude an outcome or a covariate.", _without(finding.columns, asked))
        case found.UnlikeRows(names, samples):
            headline = f"These columns became rows, but their values are of quite another size: {quoted(names)}."
            return worded(
                finding,
                headline,
                "If they are no samples, name those in `rows`.",
                {"rows": list(samples)} if samples else {},
            )
        case found.UnmatchedRows(join):
            rows = some_of(join.unmatched_names, join.unmatched)
            headline = f"The annotations have nothing for {count_of(join.unmatched, 'row')}: {rows}."
            return worded(finding, headline, "They stay in the table, with no values in its columns.")
        case found.RowsWithGaps(dropped):
            if dropped.reason == "no key for the pivot":
                return worded(
                    finding, f"Left out {count_of(dropped.count, 'row')} with a gap in pivot.rows or pivot.columns."
                )
            headline = f"The condition left out {count_of(dropped.count, 'row')} for lacking a value that it compares."
            return worded(finding, headline, "To keep them, add OR … IS NULL.")
        case found.CertainCode(code, count, (low, high)):
            headline = (
                f"Column {columns} holds {code} in {count_of(count, 'row')}, while its other values run from {low:.6g} "
                f"to {high:.6g}."
            )
            advice = (
                f'If that is a code for a missing value, pass read.missing_values=["{code}"]; if it is a real value, '
                "pass read.missing_values=[]."
            )
            return worded(finding, headline, advice, asked.reading(missing_values=[code]))
        case found.PossibleCodes(codes):
            headline = (
                f"{listing(codes)} in {columns} stands apart from the other values, and may be a code for missing."
            )
            return worded(finding, headline, fix=asked.reading(missing_values=list(codes)))
        case found.UnlikeMeasurements(likenesses):
            pairs = zip(finding.columns, likenesses, strict=True)
            doubts = listing([f"'{short(name)}' looks like {likeness}" for name, likeness in pairs], 4)
            advice = "Exclude what is not a measurement."
            if "a sampling weight" in likenesses:
                advice += " To weight the rows by a column, give it as pca_fit's weight_column."
            return worded(finding, f"Among the fitted columns, {doubts}.", advice, _without(finding.columns, asked))
        case found.DerivedColumns():
            headline = f"A total or rank worked out from the other columns counts them twice: check {columns}."
            return worded(finding, headline, fix=_without(finding.columns, asked))
        case found.MapCoordinates():
            headline = f"With {columns} among the fitted columns, where a row lies on the map helps to make the axes."
            advice = "If that is not meant, exclude them: pca_describe still relates them to the axes."
            return worded(finding, headline, advice, _without(finding.columns, asked))
        case found.MixedColumns():
            advice = "If the text stands for missing values, list it in read.missing_values."
            return worded(finding, f"Left out because numbers and text are mixed in them: {columns}.", advice)
        case found.ColumnsWithUnits(example):
            headline = f"Left out because their numbers carry units, such as '{short(example)}': {columns}."
            return worded(finding, headline, "If each has one unit, naming it in `columns` fits it.")
        case found.FittedTotals(labels):
            headline = f"Rows labelled {quoted(labels, 3)} were fitted as samples."
            return worded(finding, headline, "If they are totals, name them in exclude_rows.")
        case found.TotalsLeftOut(labels):
            headline = f"Left out as worked out from the other rows: {quoted(labels, 12)}."
            return worded(finding, headline, fix=asked.reading(keep_totals=True))
        case found.LinesSkipped(place, count, examples):
            headline = f"Skipped {count_of(count, 'line')} with numbers as {place}: {quoted(examples, 3)}."
            return worded(finding, headline, fix=asked.reading(keep_notes=True))
    raise TypeError(f"no words for {type(finding).__name__}")


def _without(columns: Sequence[str], asked: Asked) -> Fix:
    """No fix, if it would leave too little for a PCA."""
    left = len(asked.fitted) - len(set(columns).intersection(asked.fitted))
    return asked.excluding(columns) if left >= 2 else {}


def _zeros_apart(finding: found.ZerosApart, asked: Asked) -> Worded:
    headline = f"0 in {quoted(finding.columns)} lies far under the other values, and may be a code for missing."
    if not finding.has_real_zeros:
        return worded(finding, headline, fix=asked.reading(missing_values=["0"]))
    # read.missing_values would take the other columns' zeros too.
    names = ['"{}"'.format(name.replace('"', '""')) for name in finding.columns]
    condition = " AND ".join(f"{name} IS DISTINCT FROM 0" for name in names)
    fix = {} if asked.gives("transpose", "pivot") or len(names) > _MOST_CONDITIONS else asked.narrowing(condition)
    return worded(finding, headline, "Other columns have zeros that look real.", fix)
