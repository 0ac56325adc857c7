"""Notes on how a table was read, for a result's `input`."""

from pca_core.phrases import clip, count_of, listing, quoted
from pca_server.tables import remarks as did
from pca_server.tables.cells.addresses import masked
from pca_server.wording.phrases import short


def reading_note(remark: did.Remark) -> str:
    """Empty for what `input` has a field for, or a warning says."""
    match remark:
        case did.MarkedNumbers("sign", columns):
            return f"Percent and currency signs were dropped (12% is 12) in {quoted(columns, 3)}."
        case did.MarkedNumbers("flag", columns, count, marks):
            return f"Flags ({listing(marks)}) were dropped from {count_of(count, 'number')} in {quoted(columns, 3)}."
        case did.MarkedNumbers("limit", columns):
            return (
                f"Below a detection limit is half of that limit, and above one is the limit, in {quoted(columns, 3)}."
            )
        case did.MarkedNumbers("answer", columns):
            return f"Numbered answers were read as their numbers in {quoted(columns, 3)}."
        case did.Brackets(are_negative, columns):
            meaning, other = ("-5, as in accounts,", "plain") if are_negative else ("5", "negative")
            return f"(5) was read as {meaning} in {quoted(columns, 3)}. read.brackets='{other}' changes that."
        case did.Renamed(names):
            return f"Repeated column names were numbered: {quoted(names, 3)}."
        case did.Hidden(rows, columns):
            hidden = [
                count_of(count, f"hidden {what}") for count, what in ((rows, "row"), (columns, "column")) if count
            ]
            return f"The sheet has {listing(hidden)}, read like the others."
        case did.Merged(count):
            return f"Each of {count_of(count, 'merged cell')} was read into all of its rows."
        case did.OtherSheets(names):
            return f"The file also holds {quoted(names, 8)}. read.sheet names another."
        case did.MixedFeatures(kinds):
            return f"The features are of several kinds: {listing([f'{kind} ({count:,})' for kind, count in kinds])}."
        case did.Pivoted(pivot, long_rows, absent, respelled):
            filled = "0" if pivot.aggregate in ("sum", "count") else "missing"
            gaps = f" Where no row gives a cell ({absent:,} in all), it is {filled}." if absent else ""
            pairs = [f"'{short(masked(word))}' for '{short(masked(first))}'" for word, first in respelled]
            spellings = f" Taken as one word: {listing(pairs, 3)}." if pairs else ""
            return f"Pivoted from {count_of(long_rows, 'row')}.{gaps}{spellings}"
        case did.Differenced(None):
            return "No column dates the rows, so each change is from the row above."
        case did.Differenced(clock, direction) if clock:
            series = f" within each '{clip(clock.within)}'" if clock.within else ""
            standing = ", which the file has newest first" if direction < 0 else ""
            return f"Each change is from the row before{series} by {quoted(clock.columns)}{standing}."
        case did.Turned(_, left_out) if left_out:
            return f"Not transposed, as they describe the file's rows: {quoted(left_out, 8)}."
    return ""
