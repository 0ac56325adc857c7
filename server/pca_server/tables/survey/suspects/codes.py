"""Numbers such as -999 that stand for "no value"."""

import numpy as np

from pca_core.arrays import Array, distinct, pick
from pca_core.findings import Finding
from pca_server.tables.columns import column_numbers, columns_as_matrix
from pca_server.tables.survey.summary import MISSING_CODES
from pca_server.tables.survey.suspects.findings import JUDGED_COLUMNS, CertainCode, PossibleCodes, ZerosApart
from pca_server.tables.table import Table

# In the diabetes data of the Pima, zeros that stand for missing lie 4 to 6 sd under the mean, and 1.4 to 2.6 under the
# lowest value. Few values understate the spread, so they must show more.
_ZERO_FROM_MEAN_SDS, _ZERO_FROM_LOWEST_SDS, _MANY_VALUES = 3.5, 1.2, 50
# With fewer different values, a column is a scale on which 0 is a step.
_FEWEST_VALUES = 12
# Its logarithm is 7, several times the spread of any logged measurement.
_SMALLEST_INTENSITY = 1000


def missing_value_codes(table: Table, columns: Array, are_logged: bool = False) -> list[Finding]:
    zeros = (_zeros_under_intensities(table, columns) if are_logged else []) or _zeros_apart(table, columns)
    return _known_codes(table, columns) + _lone_repeats(table, columns) + zeros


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
            name, span = table.names[columns[place]], (float(low[place]), float(high[place]))
            return [CertainCode(code, int(counts[place]), span, columns=(name,))]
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


def _zeros_apart(table: Table, columns: Array) -> list[Finding]:
    """Zeros far under a column's other values, as of an intensity that was not detected or a pressure not taken."""
    if (extent := table.survey.extent) is None:
        return []
    slots = table.slots(columns)
    has_zeros = (extent.lowest[slots] <= 0) & (extent.highest[slots] >= 0)
    judged, found, count = columns[extent.lowest[slots] == 0][:JUDGED_COLUMNS], [], 0
    for column in judged.tolist():
        values = column_numbers(table, table.survey.sample, column)
        rest, zeros = values[values > 0], int((values == 0).sum())
        if zeros < len(rest) and len(distinct(rest)) >= np.clip(len(rest) / 2, _FEWEST_VALUES / 2, _FEWEST_VALUES):
            mean_sds, lowest_sds = _ZERO_FROM_MEAN_SDS, _ZERO_FROM_LOWEST_SDS
            if len(rest) < _MANY_VALUES:
                mean_sds, lowest_sds = 2 * mean_sds, 4 * lowest_sds
            if zeros and rest.mean() > mean_sds * rest.std() and rest.min() > lowest_sds * rest.std():
                found.append(column)
                count += zeros
    # Among hundreds of columns of counts, a few are like this by chance.
    if count < 2 or (len(judged) > _MANY_VALUES and len(found) < len(judged) / 4):
        return []
    has_real_zeros = len(found) < has_zeros.sum() and len(judged) <= _MANY_VALUES
    return [ZerosApart(count, bool(has_real_zeros), columns=pick(table.names, np.array(found)))]


def _zeros_under_intensities(table: Table, columns: Array) -> list[Finding]:
    """Counts have ones and twos. Where nothing lies between 0 and thousands, the logarithm sets the zeros apart."""
    judged = columns[:JUDGED_COLUMNS]
    values = columns_as_matrix(table, table.survey.sample, judged.tolist())
    is_zero, positive = values == 0, values[values > 0]
    if is_zero.sum() < 2 or not len(positive) or positive.min() < _SMALLEST_INTENSITY or (values < 0).any():
        return []
    return [ZerosApart(int(is_zero.sum()), False, columns=pick(table.names, judged[is_zero.any(axis=0)]))]


def _possible_codes(found: dict[str, float]) -> list[Finding]:
    codes = sorted({_spelled(code) for code in found.values()})
    return [PossibleCodes(tuple(codes), columns=tuple(found))] if found else []


def _spelled(code: float) -> str:
    """So that reading it gives the same number, also from float32."""
    return f"{code:.7g}" if abs(code) < 1e7 else repr(code).removesuffix(".0")
