"""What was done to the values before they were centred, exactly enough to do it again."""

from collections.abc import Sequence

from pca_core.model import Model
from pca_core.phrases import clip, quoted
from pca_core.steps.changes import Changes
from pca_core.steps.counts import Hellinger, LogCounts
from pca_core.steps.indicators import Indicators
from pca_core.steps.logged_columns import LogColumns
from pca_core.steps.profiles import Profiles
from pca_core.steps.step import Step
from pca_core.steps.transforms import Derivative, Logarithm, NormaliseRows

_NAMED = 4

ROTATED_TOO = "After a rotation, each fitted one signs the axis on which it loads most, unless an earlier one has."


def step_sentences(model: Model, most_named: int = _NAMED) -> list[str]:
    return [sentence for step in model.chain.steps if (sentence := _sentence(step, model, most_named))]


def _sentence(step: Step, model: Model, most_named: int) -> str:
    match step:
        case Changes() if model.options.preprocess == "log_return":
            return "log_return: log(later / earlier)."
        case Changes(logged, logged_plus_one):
            return f"{_logged_columns(logged, logged_plus_one, most_named)} difference: later - earlier.".lstrip()
        case LogColumns(plain, plus_one):
            return _logged_columns(plain, plus_one, most_named)
        case Logarithm(plus_one):
            return "log1p: log(1 + x)." if plus_one else "log: log(x)."
        case LogCounts(total):
            return f"log_counts: log(1 + {total:.17g} * x / the row's total), the fitted rows' median total."
        case Profiles():
            return "ca: x / the row's total."
        case Indicators():
            return f"{model.options.method}: column=level is 1 where the column has that level, else 0."
        case Hellinger():
            return "hellinger: sqrt(x / the row's total)."
        case Derivative(window):
            return f"derivative: Savitzky-Golay, first, per column, with a window of {window} and order 2."
        case NormaliseRows(removes_level=True, removes_size=True):
            return "snv: (x - the row's mean) / its standard deviation, on divisor p - 1."
        case NormaliseRows(removes_level):
            return "clr: x - the row's mean." if removes_level else "l2: x / the row's length."
    return ""


def _logged_columns(plain: tuple[str, ...], plus_one: tuple[str, ...], most_named: int) -> str:
    parts = [f"log(x) of {quoted(plain, most_named)}"] if plain else []
    if plus_one:
        parts.append(f"log(1 + x), as there are zeros, of {quoted(plus_one, most_named)}")
    return f"log_columns: {'; '.join(parts)}." if parts else ""


def transformations(model: Model) -> list[str]:
    """In a few words each."""
    options = model.options
    ways = [f"{len(options.log_columns):,} logged"] if options.log_columns else []
    return ways if options.preprocess == "none" else [*ways, f"after {options.preprocess}"]


def not_logged(names: Sequence[str]) -> str:
    return f"Named in log_columns but not fitted, and so left as they are: {quoted(names, _NAMED)}."


def turned_to(name: str, component: int, correlation: float) -> str:
    return f"PC{component} is signed so that '{clip(name)}' rises with it (r = {abs(correlation):.2f})."


def changed_too(names: Sequence[str]) -> str:
    return f"Not fitted, but trending, and so described by their changes too: {quoted(names, _NAMED)}."
