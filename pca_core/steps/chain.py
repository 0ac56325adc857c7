"""The steps of a fit, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pca_core.arrays import Array
from pca_core.lazy import lazy
from pca_core.runtime.rows import Block, Rows
from pca_core.steps.selection import KeepColumns
from pca_core.steps.step import Step
from pca_core.steps.transforms import NormaliseRows, Transform

Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True)
class Chain:
    # Of the table as it was given.
    given_names: Sequence[str]
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> "Chain":
        return Chain(self.given_names, (*self.steps, *steps)) if steps else self

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def before(self, step: Step) -> "Chain":
        return Chain(self.given_names, self.steps[: self.steps.index(step)])

    def apply(self, block: Block) -> Block:
        for step, names in zip(self.steps, self._names, strict=False):
            block = step.apply(block, names)
        return block

    def over(self, rows: Rows) -> Rows:
        for step, names in zip(self.steps, self._names, strict=False):
            rows = step.over(rows, names)
        return rows

    def invert(self, values: Array) -> Array:
        """Back to all the given columns; and to their units, if no step has lost those."""
        for step, names in reversed(list(zip(self.steps, self._names, strict=False))):
            if self.is_invertible or isinstance(step, KeepColumns):
                values = step.invert(values, names)
        return values

    def restore_units(self, values: Array) -> Array:
        """As `invert`, for the columns that go out."""
        transforms = tuple(step for step in self.steps if isinstance(step, Transform))
        return Chain(self.names, transforms).invert(values) if self.is_invertible else values

    @property
    def is_invertible(self) -> bool:
        return all(step.is_invertible for step in self.steps)

    @property
    def removed_rank(self) -> int:
        return sum(step.removed_rank for step in self.steps)

    @property
    def centres_rows(self) -> bool:
        """Whether each row that goes out sums to zero, if no column is left out."""
        normalising = self.find(NormaliseRows)
        return normalising is not None and normalising.removes_level

    @property
    def names(self) -> Sequence[str]:
        """Of the columns that go out."""
        return self._names[-1]

    @lazy
    def sources(self) -> Array:
        """For each column that goes out, the given one that it came from."""
        sources = np.arange(len(self.given_names))
        for step in self.steps:
            sources = sources if step.sources is None else sources[step.sources]
        return sources

    @lazy
    def share_factors(self) -> Array:
        """For each column that goes out. See `Step.share_factors`."""
        factors = np.zeros(len(self.given_names))
        for step in self.steps:
            factors = step.share_factors(factors)
        return factors

    @lazy
    def for_new_rows(self) -> "Replay":
        first = next((step for step in self.steps if step.needs_whole_rows), None)
        early = self if first is None else self.before(first)
        # Up to there each step acts on cells alone, so the columns that it would drop need not be given.
        on_cells = tuple(step for step in early.steps if step.applies_to_new_rows and step.sources is None)
        on_rows = tuple(step for step in self.steps[len(early.steps) :] if step.applies_to_new_rows)
        if isinstance(first, NormaliseRows):
            return Replay(early.sources, Chain(early.names, on_cells), Chain(early.names, on_rows))
        # The other steps on whole rows let gaps pass.
        return Replay(early.sources, Chain(early.names, on_cells + on_rows), Chain(self.names))

    @lazy
    def _names(self) -> list[Sequence[str]]:
        """Before each step, and after the last."""
        names = [self.given_names]
        for step in self.steps:
            names.append(step.names_after(names[-1]))
        return names


@dataclass(frozen=True)
class Replay:
    """A chain as new rows pass through it. Their gaps are filled from the model, between the two halves."""

    # The given columns that a new row must have.
    needed: Array
    before_filling: Chain
    after_filling: Chain
