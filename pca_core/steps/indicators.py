"""Categories as columns of 0 and 1, one for each level."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import Array, dense, distinct
from pca_core.errors import PcaError
from pca_core.findings import ConstantColumns, Finding, MissingAnswers
from pca_core.lazy import lazy
from pca_core.phrases import clip
from pca_core.runtime.rows import Block, Rows, Shape
from pca_core.steps.census import refuse_infinite
from pca_core.steps.transforms import Transform

# For each column that is a category, the names of those of its codes that have one.
Categories = Mapping[str, Mapping[float, str]]

MISSING_LEVEL = "(missing)"
MOST_LEVELS = 200


@dataclass(frozen=True, eq=False)
class Indicators(Transform):
    """A code that the fit never saw gives gaps, as does a missing answer that is no level of its own."""

    # For each column that goes out: the one that it comes from, and its code and name. A number that passes has
    # the name ""; a missing answer has the code NaN.
    variables: Array
    codes: Array
    levels: tuple[str, ...]
    share_factor: float

    is_invertible = False
    keeps_sparsity = False
    needs_whole_rows = True

    def apply(self, block: Block, names: Sequence[str]) -> Block:
        values = dense(block.values)
        coded = np.empty((len(self.codes), len(block)))
        for variable, span in self._spans:
            cells, own = np.ascontiguousarray(values[:, variable]), coded[span]
            if not self.is_level[span.start]:
                own[0] = cells
                continue
            matches = cells == self.codes[span, None]
            if np.isnan(self.codes[span.stop - 1]):
                matches[-1] = np.isnan(cells)
            own[:] = matches
            if np.count_nonzero(matches) < len(cells):
                own[:, ~matches.any(axis=0)] = np.nan
        return replace(block, values=coded.T)

    def names_after(self, names: Sequence[str]) -> Sequence[str]:
        pairs = zip(self.variables.tolist(), self.levels, strict=True)
        return tuple(f"{names[variable]}={level}" if level else names[variable] for variable, level in pairs)

    def codes_by_name(self, names: Sequence[str]) -> dict[str, dict[str, float]]:
        """Of each category's levels."""
        levels = {names[variable]: span for variable, span in self._spans if self.is_level[span.start]}
        return {
            name: dict(zip(self.levels[span], self.codes[span].tolist(), strict=True)) for name, span in levels.items()
        }

    def share_factors(self, before: Array) -> Array:
        return np.where(self.is_level, self.share_factor, 0)

    def shape_after(self, shape: Shape) -> Shape:
        return replace(super().shape_after(shape), n_columns=len(self.codes))

    @lazy
    def is_level(self) -> Array:
        return np.array([bool(level) for level in self.levels])

    @property
    def sources(self) -> Array:
        return self.variables

    @property
    def removed_rank(self) -> int:
        """The indicators of each category sum to 1."""
        return len(np.unique(self.variables[self.is_level]))

    @lazy
    def _spans(self) -> list[tuple[int, slice]]:
        variables, starts, counts = np.unique(self.variables, return_index=True, return_counts=True)
        return [(int(v), slice(int(s), int(s + c))) for v, s, c in zip(variables, starts, counts, strict=True)]


@dataclass(frozen=True)
class _Seen:
    """In some rows: each column's different codes, if it is a category, and its gaps."""

    codes: list[Array]
    gaps: Array

    def __add__(self, other: "_Seen") -> "_Seen":
        return _Seen(list(map(np.union1d, self.codes, other.codes)), self.gaps + other.gaps)


def plan_indicators(
    rows: Rows, names: Sequence[str], categories: Categories, is_mixed: bool
) -> tuple[Indicators, list[Finding], bool]:
    """The step, what it found, and whether it leaves gaps among the numbers. It costs a pass."""
    is_category = np.array([name in categories for name in names])
    seen = _survey(rows, names, is_category)
    variables, codes, levels, constant = list[int](), list[float](), list[str](), list[str]()
    for variable, name in enumerate(names):
        own = {np.nan: ""}
        if is_category[variable]:
            own = {code: categories[name].get(code) or f"{code:.15g}" for code in seen.codes[variable].tolist()}
            own |= {np.nan: MISSING_LEVEL} if seen.gaps[variable] else {}
            if len(own) < 2:
                constant.append(name)
                continue
        variables += [variable] * len(own)
        codes += own.keys()
        levels += own.values()
    if not variables:
        raise PcaError(
            "no_variance", "Every category has one level, so there is nothing to explain. Give rows that differ."
        )

    findings: list[Finding] = []
    if constant:
        findings.append(ConstantColumns(left_out=True, severity="info", columns=tuple(constant)))
    if len(gappy := np.flatnonzero(is_category & (seen.gaps > 0))):
        worst_first = gappy[np.argsort(-seen.gaps[gappy], kind="stable")]
        findings.append(
            MissingAnswers(int(seen.gaps[gappy].sum()), columns=tuple(names[place] for place in worst_first))
        )
    # Among numbers of variance 1, each category weighs as much. Alone, Q categories share that 1.
    step = Indicators(np.array(variables), np.array(codes), tuple(levels), 1 if is_mixed else len(set(variables)))
    return step, findings, bool(seen.gaps[~is_category].any())


def _survey(rows: Rows, names: Sequence[str], is_category: Array) -> _Seen:
    def work(blocks: Iterable[Block]) -> _Seen:
        seen = _Seen([np.empty(0)] * len(names), np.zeros(len(names), np.int64))
        for block in blocks:
            refuse_infinite(block, names)
            columns = np.ascontiguousarray(dense(block.values).T)
            gaps = np.isnan(columns)
            codes = [
                _distinct(cells[~own]) if flag else cells[:0]
                for cells, own, flag in zip(columns, gaps, is_category, strict=True)
            ]
            seen += _Seen(codes, np.count_nonzero(gaps, axis=1))
            _check(seen, names)
        return seen

    seen = rows.reduce(work, _Seen.__add__, 16 * rows.shape.block_height)
    _check(seen, names)
    return seen


def _distinct(cells: Array) -> Array:
    """Counting is many times faster than sorting, and serves for small whole numbers."""
    if (
        len(cells)
        and cells.min() >= 0
        and cells.max() <= MOST_LEVELS
        and ((whole := cells.astype(np.intp)) == cells).all()
    ):
        return np.flatnonzero(np.bincount(whole)).astype(np.float64)
    return distinct(cells).astype(np.float64)


def _check(seen: _Seen, names: Sequence[str]) -> None:
    for name, codes in zip(names, seen.codes, strict=True):
        if len(codes) > MOST_LEVELS or (codes != np.round(codes)).any():
            fault = f"has over {MOST_LEVELS} different values" if len(codes) > MOST_LEVELS else "holds fractions"
            raise PcaError(
                "invalid_argument",
                f"Column '{clip(name)}' {fault}, so it is no category. Leave it out, or use method='famd' to fit it as "
                "a number.",
            )
