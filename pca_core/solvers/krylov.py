"""Block Lanczos with full reorthogonalisation and thick restarts, for a symmetric operator."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pca_core.arrays import EPSILON, Array, ratio
from pca_core.runtime.supervision import checkpoint, claim
from pca_core.runtime.threads import CORES, even_ranges, in_parallel
from pca_core.solvers.symmetric import all_eigenpairs
from pca_core.tolerances import Accuracy, rank_threshold

Operator = Callable[[Array], Array]

# One run resolves eigenvalues down to this share of its first. Smaller ones get a run of their own,
# with the larger ones projected out, since rounding in the operator is relative to its largest.
_RANGE = 1e-5
_NOISE = 64 * EPSILON
# A product with a basis this large repays a second thread.
_PARALLEL_CELLS = 500_000


@dataclass(frozen=True)
class Stop:
    accuracy: Accuracy
    max_steps: int
    # The operator's own rounding, as a share of its first eigenvalue: no residual can get below it.
    noise: float = _NOISE
    # Asked of the eigenvalues so far, once the basis is large enough for them to mean something.
    is_hopeless: Callable[[Array], bool] | None = None


@dataclass(frozen=True)
class Eigenpairs:
    """The wanted pairs and one more, or fewer where the operator has no more."""

    values: Array
    vectors: Array
    converged: bool
    steps: int
    relative_error: float


def basis_size(count: int, block: int) -> int:
    return max(4 * count + 4 * block, 24 * min(block, 8))


def leading_by_krylov(
    operator: Operator, side: int, count: int, block: int, stop: Stop, start: Array | None = None
) -> Eigenpairs:
    rng = np.random.default_rng(0)
    values, vectors = np.empty(0), np.empty((0, side))
    steps, error = 0, 0.0
    while True:
        wanted = count - len(values)
        remaining = replace(stop, max_steps=max(stop.max_steps - steps, 1))
        floor = rank_threshold(values[0], side) if len(values) else 0.0
        if start is None:
            width = block if block * remaining.max_steps > wanted else wanted + 1
            start = rng.standard_normal((min(width, side - len(values)), side))
        found = _iterate(operator, start, vectors, wanted, remaining, floor, rng)
        steps += found.steps
        if found.converged and len(start) <= wanted and _may_hide_copies(found.values, len(start), stop):
            start = rng.standard_normal((min(wanted + 1, side - len(values)), side))
            continue
        start = None
        resolved = int(np.count_nonzero(found.values > max(floor, _RANGE * found.values[0])))
        last = resolved >= wanted or resolved == 0 or not found.converged
        kept = int(np.count_nonzero(found.values > max(floor, stop.noise * found.values[0]))) if last else resolved
        values, vectors = np.append(values, found.values[:kept]), np.vstack([vectors, found.vectors[:kept]])
        error = max(error, found.relative_error)
        if last or len(values) == side:
            return Eigenpairs(values, vectors, found.converged, steps, error)


def _may_hide_copies(values: Array, block: int, stop: Stop) -> bool:
    """A block of b vectors sees at most b copies of an eigenvalue, so b equal ones may stand for more."""
    equal = values[: len(values) - block + 1] - values[block - 1 :] <= 10 * stop.accuracy.axis * values[block - 1 :]
    return bool((equal & (values[block - 1 :] > values[-1] * (1 + stop.accuracy.eigenvalue))).any())


def _iterate(
    operator: Operator,
    start: Array,
    locked: Array,
    count: int,
    stop: Stop,
    floor: float,
    rng: np.random.Generator,
) -> Eigenpairs:
    width, side = start.shape
    room = side - len(locked)
    capacity = min(basis_size(count, width), room)
    claim(16 * side * (capacity + width), f"Iterating for {count} components", "Ask for fewer components")
    basis, projected = np.empty((capacity + width, side)), np.zeros((capacity + width, capacity + width))
    block, size, next_check = _orthonormalise(start, [locked], rng), 0, 0
    for step in range(1, stop.max_steps + 1):
        checkpoint("iterating")
        first, size = size, size + len(block)
        basis[first:size] = block
        image = operator(block)
        projected[first:size, :size], image = _split(_split(image, locked)[1], basis[:size])
        full, last = size + width > capacity and capacity < room, size == room or step == stop.max_steps
        if last or full or (size > count and step >= next_check):
            values, rotation = all_eigenpairs(projected[:size, :size])
            # Only the newest block's image leaves the basis, so it alone makes the residuals.
            newest = rotation[: count + 1, first:size]
            residuals = np.sqrt(np.maximum(np.einsum("ij,ij->i", newest @ (image @ image.T), newest), 0))
            excess, error = _shortfall(values[: count + 1], residuals * (size < room), count, stop, floor)
            telling = not len(locked) and step > 3 and size > 2 * count
            if excess <= 1 or last or (telling and stop.is_hopeless and stop.is_hopeless(values)):
                vectors = rotation[: count + 1] @ basis[:size]
                return Eigenpairs(values[: count + 1], vectors, excess <= 1, step, error)
            # A check costs an eigendecomposition, and no step gains more than a factor of 30 or so.
            next_check = step + (2 if excess > 1e3 and size > 96 else 1)
        if room - size < len(image):
            image = rng.standard_normal((room - size, side))
        block = _orthonormalise(image, [locked, basis[:size]], rng)
        if full:
            keep = min(count + max(count // 2, 4 * width), size - 2 * width)
            basis[:keep] = rotation[:keep] @ basis[:size]
            projected[:] = 0
            projected[np.arange(keep), np.arange(keep)], size = values[:keep], keep
    raise AssertionError("the last step returns")


def _split(block: Array, basis: Array) -> tuple[Array, Array]:
    """The block's coordinates in an orthonormal basis, and what is left of it outside."""
    if not len(basis):
        return np.empty((len(block), 0)), block
    if basis.size < _PARALLEL_CELLS:
        coordinates = block @ basis.T
        return coordinates, block - coordinates @ basis
    spans = [slice(span.start, span.stop) for span in even_ranges(basis.shape[1], CORES)]
    coordinates = np.sum(in_parallel(lambda span: block[:, span] @ basis[:, span].T, spans), axis=0)
    return coordinates, np.hstack(in_parallel(lambda span: block[:, span] - coordinates @ basis[:, span], spans))


def _shortfall(values: Array, residuals: Array, count: int, stop: Stop, floor: float) -> tuple[float, float]:
    """How many times too large the worst residual is, and the worst eigenvalue's relative error."""
    if values[0] + residuals[0] <= floor:
        return 0.0, 0.0
    judged = min(count, int(np.count_nonzero(values > _RANGE * values[0])))
    own, rest = values[:judged], residuals[:judged]
    following = values[judged] + residuals[judged] if judged < len(values) else 0.0
    gaps = np.maximum(own - following, 0)
    # A residual r moves an eigenvalue by at most r, and by r²/gap where the rest of the spectrum is apart.
    eigenvalue_error = stop.accuracy.eigenvalue / 2 * own
    allowed = np.minimum(stop.accuracy.axis / 2 * own, np.maximum(eigenvalue_error, np.sqrt(eigenvalue_error * gaps)))
    if judged < count:
        # These vectors will be projected out, and whatever they miss pollutes the next run.
        allowed = np.zeros(judged)
    excess = float(ratio(rest, np.maximum(allowed, stop.noise * values[0])).max())
    if judged == count < len(values):
        # The next eigenvalue only has to place the cut. It often lies in noise, where convergence is slow.
        enough = max(0.05 * (own[-1] - values[count]), 1e-4 * own[-1])
        excess = max(excess, float(residuals[count] / enough))
    errors = np.where(gaps > rest, ratio(rest**2, gaps), rest) + 4 * EPSILON * values[0]
    return excess, float((errors / own).max())


def _orthonormalise(block: Array, bases: list[Array], rng: np.random.Generator) -> Array:
    """Orthonormal rows with the span of `block`, orthogonal to each of `bases`."""
    for _ in range(8):
        lengths = np.linalg.norm(block, axis=1)
        block = block / np.where(lengths > 0, lengths, 1)[:, None]
        for basis in bases:
            block = _split(block, basis)[1]
        values, directions = all_eigenpairs(block @ block.T)
        block = directions @ block
        if values[-1] < 1e-12:
            # Nearly dependent rows: their small combinations are rescaled, and cleaned in the next round.
            # Where nothing is left, the basis spans an invariant subspace and needs a fresh direction.
            empty = np.linalg.norm(block, axis=1) <= EPSILON
            block[empty] = rng.standard_normal((int(empty.sum()), block.shape[1]))
            continue
        block /= np.sqrt(values)[:, None]
        if values[-1] > 0.01:
            break
    return block
