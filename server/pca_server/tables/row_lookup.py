"""Finding rows by name: as spelled, in another letter case, as results shorten them, by wildcard or as a range."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from pca_core.arrays import Array
from pca_core.errors import PcaError
from pca_core.phrases import quoted
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.tables.cells.names import name_key, nearest, range_ends, wildcard_regex

_KNOWN_NAMES = 5000
_BYTES_A_HIT = 48


def find_rows(
    batches: Iterable[pl.Series], wanted: Sequence[str], argument: str, places: Callable[[], Array] | None = None
) -> Array:
    """For each row of all the batches, the first of the `wanted` names that finds it, or −1.

    Each name finds only its closest kind of match, so * is a wildcard and a:b a range unless a row is called just that.
    A range follows the batches, or else the `places` that their rows turn out to have.
    """
    limits.check_patterns(sum("*" in name for name in wanted), argument)
    ends = list(dict.fromkeys(end for name in wanted for pair in range_ends(name) for end in pair))
    sought = [*wanted, *ends]
    spellings = pl.DataFrame(
        {"name": sought, "key": list(map(name_key, sought))}, {"name": pl.String, "key": pl.String}
    ).with_row_index("wanted")
    patterns = [
        (place, wildcard_regex(name.replace("…", "*")))
        for place, name in enumerate(wanted)
        if "*" in name or "…" in name
    ]
    hits, known, n_rows = list[pl.DataFrame](), list[str](), 0
    for names in batches:
        hits += _hits(names.to_frame("name").with_row_index("row", n_rows), spellings, patterns)
        claim(_BYTES_A_HIT * sum(map(len, hits)), f"Looking up {argument}", "Use where")
        known += names.head(_KNOWN_NAMES - len(known)).to_list()
        n_rows += len(names)
    best = pl.concat(hits).filter(pl.col("distance") == pl.col("distance").min().over("wanted"))
    extents = best.group_by("wanted").agg(first=pl.col("row").min(), last=pl.col("row").max())
    found = {sought[place]: (first, last) for place, first, last in extents.iter_rows()}
    spans = {place: _span(name, found) for place, name in enumerate(wanted) if name not in found}
    if absent := [wanted[place] for place, span in spans.items() if not span]:
        raise PcaError(
            "invalid_argument",
            f"{argument} names {quoted(absent)}, and no row is called that.{nearest(absent[0], known)} Rows have "
            f"names such as {quoted(known[:3])}.",
        )
    limits.check_patterns(len(spans), argument)
    first = best.filter(pl.col("wanted") < len(wanted)).group_by("row").agg(pl.col("wanted").min())
    ranks = np.full(n_rows, -1, np.int32)
    ranks[first["row"].to_numpy()] = first["wanted"].to_numpy()
    if not spans:
        return ranks
    order = places() if places else np.arange(n_rows)
    for place, span in spans.items():
        is_within = (order >= order[span].min()) & (order <= order[span].max())
        ranks[is_within & ((ranks < 0) | (ranks > place))] = place
    return ranks


def _span(name: str, found: Mapping[str, tuple[int, int]]) -> list[int]:
    """The first and the last row that each end names. Empty, if this is no range."""
    for first, last in range_ends(name):
        if first in found and last in found:
            return [*found[first], *found[last]]
    return []


def _hits(rows: pl.DataFrame, spellings: pl.DataFrame, patterns: Sequence[tuple[int, str]]) -> list[pl.DataFrame]:
    name = pl.col("name")
    keyed = rows.select("row", key=name.str.to_lowercase())
    found = [
        rows.join(spellings, on="name").select("row", "wanted", distance=0),
        keyed.join(spellings, on="key").select("row", "wanted", distance=1),
    ]
    for place, pattern in patterns:
        distance = pl.when(name.str.contains(pattern)).then(2).otherwise(3)
        matching = rows.filter(name.str.contains(f"(?i){pattern}"))
        found.append(matching.select("row", wanted=pl.lit(place, pl.UInt32), distance=distance).head(matching.height))
    return found
