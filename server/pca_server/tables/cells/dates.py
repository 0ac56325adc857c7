"""Dates as text."""

import re
from typing import Literal

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import clip

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_FORMS = [
    r"\d{4}[-/.]\d\d?([-/.]\d\d?)?([ T].*)?",
    r"\d\d?[-/. ](\d\d?|[a-zé]{3,9}\.?)[-/. ]\d{2,4}( .*)?",
    r"[a-z]{3,9}\.? \d\d?, \d{4}",
    r"\d{4} ?-?[qmw]\d\d?",
    r"q[1-4][ -]\d{4}",
    rf"({'|'.join(_MONTHS)})[a-z]{{0,6}}\.?[ -]\d{{4}}",
    rf"\d{{4}}[ -]({'|'.join(_MONTHS)})[a-z]{{0,6}}",
]
DATE = f"(?i)^({'|'.join(_FORMS)})$"
is_date = re.compile(DATE).match
_THREE_PARTS = r"^([a-z]+|\d+)\.?[-/. ]([a-z]+|\d+)[.,]?[-/. ](\d+)(?:[ t](\d\d?):(\d\d)(?::(\d\d))?[\d.]*\s*([ap]m)?)?"
_TIME_OF_DAY = r"(?i)^(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?\s*([ap]m)?$"
# As POSIX reads a year of two digits.
_FIRST_SHORT_YEAR = 69
_MILLISECONDS_A_YEAR = 365.2425 * 86_400_000
_JUDGED_CELLS, _DATED_SHARE = 200, 0.9


def holds_dates(cells: pl.Series) -> bool:
    cells = cells.drop_nulls().head(_JUDGED_CELLS)
    return bool(cells.str.contains(DATE).sum() > _DATED_SHARE * len(cells))


def date_order(name: str, cells: pl.Series) -> Literal["ymd", "dmy", "mdy"] | None:
    """None for what names no day, such as 2023-01 or 2023Q1."""
    parts = _parts(cells.drop_nulls()).drop_nulls("1")
    if not parts.height:
        return None
    if parts["1"].str.contains(r"^\d{4}$").all():
        return "ymd"
    first, second = (parts[place].cast(pl.Int64, strict=False) for place in "12")
    if second.has_nulls() or (first > len(_MONTHS)).any():
        return "dmy"
    if first.has_nulls() or (second > len(_MONTHS)).any():
        return "mdy"
    # A monthly series is dated the first of each month.
    if (first == 1).all() or (second == 1).all():
        return "dmy" if (first == 1).all() else "mdy"
    raise PcaError(
        "ambiguous_table",
        f"In column '{clip(name)}', '{clip(cells.drop_nulls()[0], 30)}' could have the day or the month first, and no "
        "other cell settles it. Match its text with LIKE instead.",
    )


def as_datetimes(cells: pl.Series, order: str) -> pl.Series:
    """Null for a cell that is no date."""
    year, month, day = (pl.col(str(order.index(part) + 1)) for part in "ymd")
    years, hours = year.cast(pl.Int64, strict=False), pl.col("4").cast(pl.Int64).fill_null(0)
    century = pl.when(years >= 100).then(0).when(years >= _FIRST_SHORT_YEAR).then(1900).otherwise(2000)
    months = month.str.slice(0, 3).replace(_MONTHS, [str(number) for number in range(1, len(_MONTHS) + 1)])
    hours = pl.when(pl.col("7").is_null()).then(hours).otherwise(hours % 12 + 12 * (pl.col("7") == "pm"))
    minutes, seconds = (pl.col(place).fill_null("0") for place in "56")
    spelled = pl.format("{}-{}-{} {}:{}:{}", century + years, months, day, hours, minutes, seconds)
    return _parts(cells).select(spelled.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)).to_series()


def as_periods(cells: pl.Series) -> pl.Series:
    """A number that rises with what names no day: 2023-01, 2023Q1, Jan 2023. Null for any other cell."""
    cells = cells.alias("").str.to_lowercase()
    cells = cells.str.replace_many(_MONTHS, [f" {number} " for number in range(1, len(_MONTHS) + 1)])
    year = cells.str.extract(r"(\d{4})").cast(pl.Float64)
    part = cells.str.replace(r"\d{4}", " ").str.extract(r"(\d+)").cast(pl.Float64)
    return year + part / (part.max() or 1)


def as_milliseconds(name: str, cells: pl.Series) -> Array:
    """Since 1970, near enough to draw. NaN for a cell that is no date."""
    try:
        order = date_order(name, cells)
    except PcaError:
        # The reading whose steps are the shorter is meant.
        readings = [as_datetimes(cells, order).dt.epoch("ms").cast(pl.Float64).to_numpy() for order in ("dmy", "mdy")]
        return min(readings, key=lambda times: float(np.nansum(np.abs(np.diff(times)))))
    if order is None:
        return years_as_milliseconds(as_periods(cells).to_numpy())
    return as_datetimes(cells, order).dt.epoch("ms").cast(pl.Float64).to_numpy()


def years_as_milliseconds(years: Array) -> Array:
    return np.asarray(np.round((years - 1970) * _MILLISECONDS_A_YEAR))


def as_seconds(cells: pl.Series) -> pl.Series:
    """Since midnight. Null for a cell that is no time of day."""
    hours, minutes, seconds, half = cells.alias("").str.extract_groups(_TIME_OF_DAY).struct.unnest()
    hours = hours.cast(pl.Float64)
    hours = (hours % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Float64)).fill_null(hours)
    return 3600 * hours + 60 * minutes.cast(pl.Float64) + seconds.cast(pl.Float64).fill_null(0)


def _parts(cells: pl.Series) -> pl.DataFrame:
    return cells.alias("").str.to_lowercase().str.extract_groups(_THREE_PARTS).struct.unnest()
