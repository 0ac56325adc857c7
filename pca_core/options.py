"""The statistical options of a fit, checked once."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from pca_core.errors import PcaError
from pca_core.phrases import listing

Scale = Literal["none", "standard", "pareto"]
Missing = Literal["auto", "drop", "impute", "error"]
Preprocess = Literal[
    "none", "log", "log1p", "log_counts", "hellinger", "clr", "snv", "l2", "derivative", "difference", "log_return"
]
Method = Literal["pca", "mca", "famd", "ca"]
InputKind = Literal["rows", "covariance"]
Solver = Literal["auto", "svd", "iterative"]

DEFAULT_COMPONENTS = 5
_SD_POWERS = {"none": 0.0, "pareto": 0.5, "standard": 1.0}
_CHOICES = {
    "scale": get_args(Scale),
    "ddof": (0, 1),
    "missing": get_args(Missing),
    "preprocess": get_args(Preprocess),
    "method": get_args(Method),
    "input_kind": get_args(InputKind),
    "solver": get_args(Solver),
}
# After a logarithm, these would meet negative values.
_NEED_RAW_VALUES = ("log", "log1p", "log_counts", "hellinger", "clr", "log_return")
_SMALLEST = {"n_components": 1, "top_variable": 1, "sample_size": 2, "max_iterations": 1}


@dataclass(frozen=True)
class Options:
    n_components: int | None = None
    variance_target: float | None = None
    scale: Scale = "none"
    ddof: int = 1
    missing: Missing = "auto"
    preprocess: Preprocess = "none"
    top_variable: int | None = None
    input_kind: InputKind = "rows"
    sample_size: int | None = None
    solver: Solver = "auto"
    max_iterations: int | None = None
    # Names of given columns.
    log_columns: tuple[str, ...] = ()
    method: Method = "pca"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise PcaError("invalid_argument", f"{name} is {value!r}; use one of {list(choices)}.")
        for name, smallest in _SMALLEST.items():
            value = getattr(self, name)
            whole = isinstance(value, Integral) and not isinstance(value, bool)
            if value is not None and not (whole and value >= smallest):
                raise PcaError("invalid_argument", f"{name} is {value!r}; use a whole number from {smallest}.")
        target = self.variance_target
        if target is not None and not (isinstance(target, Real) and 0 < target <= 1):
            raise PcaError("invalid_argument", f"variance_target is {target!r}; use a fraction such as 0.95.")
        if target is not None and self.n_components is not None:
            raise PcaError("invalid_argument", "Give n_components or variance_target, not both.")
        if self.sample_size is not None and self.input_kind == "rows":
            raise PcaError("invalid_argument", "sample_size goes with input_kind='covariance'. For rows, leave it out.")
        if self.log_columns and not self.may_log_columns:
            raise PcaError(
                "invalid_argument",
                f"preprocess='{self.preprocess}' transforms every column from its raw values, so it cannot follow "
                "log_columns. Leave one of them out.",
            )

        if self.method != "pca":
            self._check_method()

    def _check_method(self) -> None:
        given = {
            "preprocess": self.preprocess != "none",
            "top_variable": self.top_variable is not None,
            "input_kind": self.input_kind != "rows",
            "log_columns": bool(self.log_columns) and self.method != "famd",
        }
        if refused := [name for name, is_given in given.items() if is_given]:
            raise PcaError(
                "invalid_argument",
                f"method='{self.method}' codes and weights the columns itself, and takes no {listing(refused)}. Leave "
                "that out, or use method='pca'.",
            )
        # These methods have one divisor and one scaling, whatever was asked for.
        object.__setattr__(self, "ddof", 0)
        object.__setattr__(self, "scale", "none" if self.method == "ca" else "standard")

    @property
    def has_categories(self) -> bool:
        return self.method in ("mca", "famd")

    @property
    def may_log_columns(self) -> bool:
        return self.preprocess not in _NEED_RAW_VALUES

    @property
    def takes_changes(self) -> bool:
        return self.preprocess in ("difference", "log_return")

    @property
    def sd_power(self) -> float:
        """Each column is divided by this power of its standard deviation."""
        return _SD_POWERS[self.scale]

    @property
    def count_is_default(self) -> bool:
        return self.n_components is None and self.variance_target is None
