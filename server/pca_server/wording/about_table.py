"""Warnings and notes about how the table was read."""

from collections.abc import Sequence

from pca_core.phrases import clip, count_of, listing, quoted
from pca_server.tables.suspects import findings as found
from pca_server.wording.phrases import short
from pca_server.wording.worded import Fix, Setting, Worded, worded

# Beyond this many different words in a column, reading stops counting them.
_COUNTED_WORDS = 6


def word_suspect(finding: found.Suspect, setting: Setting) -> Worded:
    columns = quoted(finding.columns)
    match finding:
        case found.StrayWords(count, examples):
            cells = count_of(count, "cell") + (" or more" if len(examples) > _COUNTED_WORDS else "")
            shown = listing([f"'{word}' (row {row + 1}, {short(column)})" for word, row, column in examples], 4)
            return worded(finding, f"Text among numbers was read as missing, in {cells}: {shown}.")
        case found.MixedSigns():
            headline = f"In {columns}, cells differ in their percent or currency signs."
            return worded(finding, headline, "Signs were dropped, not converted.")
        case found.SecondTable(title):
            headline = f"The header comes again under '{clip(title, 60)}', and the rows below it were read too."
            return worded(finding, headline, "If that is another table, remove it.")
        case found.PossibleCodes(codes):
            headline = (
                f"{listing(codes)} in {columns} stands apart from the other values, and may be a code for missing."
            )
            return worded(finding, headline, fix=setting.reading(missing_values=list(codes)))
        case found.UnlikeMeasurements(likenesses):
            pairs = zip(finding.columns, likenesses, strict=True)
            doubts = listing([f"'{short(name)}' looks like {likeness}" for name, likeness in pairs], 4)
            advice = "Exclude what is not a measurement."
            return worded(finding, f"Among the fitted columns, {doubts}.", advice, _without(finding.columns, setting))
        case found.DerivedColumns():
            headline = f"A total or rank worked out from the other columns counts them twice: check {columns}."
            return worded(finding, headline, fix=_without(finding.columns, setting))
        case found.MixedColumns():
            advice = "If the text stands for missing values, list it in read.missing_values."
            return worded(finding, f"Left out because numbers and text are mixed in them: {columns}.", advice)
        case found.ColumnsWithUnits(example):
            headline = f"Left out because their numbers carry units, such as '{short(example)}': {columns}."
            return worded(finding, headline, "To fit them, move the unit into the header.")
        case found.FittedTotals(labels):
            headline = f"Rows labelled {quoted(labels, 3)} were fitted as samples."
            return worded(finding, headline, "If they are totals, remove them from the table.")
        case found.TotalsLeftOut(labels):
            headline = f"Left out as worked out from the other rows: {quoted(labels, 12)}."
            return worded(finding, headline, fix=setting.reading(keep_totals=True))
        case found.LinesSkipped(place, count, examples):
            headline = f"Skipped {count_of(count, 'line')} with numbers as {place}: {quoted(examples, 3)}."
            return worded(finding, headline, fix=setting.reading(keep_notes=True))
    raise TypeError(f"no words for {type(finding).__name__}")


def _without(columns: Sequence[str], setting: Setting) -> Fix:
    """No fix, if it would leave too little for a PCA."""
    left = len(setting.model.columns) - len(set(columns).intersection(setting.model.columns.names))
    return setting.excluding(columns) if left >= 2 else {}


def reading_notes(signed: Sequence[str], renamed: Sequence[str]) -> list[str]:
    notes = []
    if signed:
        notes.append(f"Percent and currency signs were dropped (12% is 12) in {quoted(signed, 3)}.")
    if renamed:
        notes.append(f"Repeated column names were numbered: {quoted(renamed, 3)}.")
    return notes
