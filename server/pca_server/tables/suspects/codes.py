"""Numbers such as -999 that stand for "no value"."""

import numpy as np

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.phrases import clip, count_of
from pca_server.tables.roles import column_numbers
from pca_server.tables.survey import MISSING_CODES
from pca_server.tables.suspects.findings import JUDGED_COLUMNS, PossibleCodes
from pca_server.tables.table import Table


def missing_value_codes(table: Table, columns: Array) -> list[Finding]:
    """A well-known code that would swamp its column is refused; any other doubt is a warning."""
    return _known_codes(table, columns) + _lone_repeats(table, columns)


def _known_codes(table: Table, columns: Array) -> list[Finding]:
    extent, slots = table.survey.extent, table.slots(columns)
    if extent is None or not (extent.lowest_codes[slots].any() or extent.highest_codes[slots].any()):
        return []
    low, high = extent.plain_lowest[slots], extent.plain_highest[slots]
    doubtful: dict[str, float] = {}
    ends = (
        (extent.lowest[slots], extent.lowest_codes[slots]),
        (extent.highest[slots], extent.highest_codes[slots]),
    )
    for codes, counts in ends:
        with np.errstate(all="ignore"):
            distance = np.maximum(low - codes, codes - high) / (high - low)
        # Among counts, some column's largest is 99 or 999 by chance; a negative code has no such excuse.
        by_chance = (np.abs(codes) < 100) * 2 + ((codes > 0) & (len(columns) > 100))
        seen = (counts > 0) & (high > low) & (table.n_rows - counts >= 3)
        alone_negative = (codes <= -99) & (low >= 0)
        certain = seen & ((distance > 3) | alone_negative) & (counts > by_chance * ~alone_negative)
        if certain.any():
            place = int(certain.argmax())
            code = _spelled(float(codes[place]))
            raise PcaError(
                "ambiguous_table",
                f"Column '{clip(table.names[columns[place]])}' holds {code} in "
                f"{count_of(int(counts[place]), 'row')}, while "
                f"its other values run from {low[place]:.6g} to {high[place]:.6g}. If that is a code for a missing "
                f'value, pass read.missing_values=["{code}"]; if it is a real value, pass read.missing_values=[].',
            )
        for place in np.flatnonzero(seen & (distance > 1) & ((counts > 1) | (len(columns) <= 100))).tolist():
            doubtful[table.names[columns[place]]] = float(codes[place])
    return _possible_codes(doubtful)


def _lone_repeats(table: Table, columns: Array) -> list[Finding]:
    """A negative whole number that recurs far below a column's other values, such as -200."""
    if table.survey.extent is None:
        return []
    judged, found = columns[:JUDGED_COLUMNS], {}
    lowest = table.survey.extent.lowest[table.slots(judged)]
    for column in judged[(lowest < 0) & (lowest == np.round(lowest)) & ~np.isin(lowest, MISSING_CODES)].tolist():
        values, counts = np.unique(column_numbers(table, table.survey.sample, column), return_counts=True)
        rest = values[1:][np.isfinite(values[1:])]
        if counts[0] > 1 and len(rest) >= 10 and rest[0] - values[0] > 3 * np.ptp(rest):
            found[table.names[column]] = float(values[0])
    return _possible_codes(found)


def _possible_codes(found: dict[str, float]) -> list[Finding]:
    codes = sorted({_spelled(code) for code in found.values()})
    return [PossibleCodes(tuple(codes), columns=tuple(found))] if found else []


def _spelled(code: float) -> str:
    """So that reading it gives the same number, also from float32."""
    return f"{code:.7g}" if abs(code) < 1e7 else repr(code).removesuffix(".0")
