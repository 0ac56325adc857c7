"""Planning the chain: from the options and the table to the steps, in their order."""

from collections.abc import Sequence

from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.options import Options
from pca_core.runtime.rows import Rows
from pca_core.steps.chain import Chain
from pca_core.steps.cleaning import Cleaning, plan_cleaning
from pca_core.steps.counts import Hellinger, LogCounts, survey_totals
from pca_core.steps.imputation import plan_filling
from pca_core.steps.indicators import Categories, plan_indicators
from pca_core.steps.logged_columns import plan_logarithms
from pca_core.steps.profiles import Profiles, plan_weighing
from pca_core.steps.step import Step
from pca_core.steps.transforms import Derivative, Logarithm, NormaliseRows

# The usual window for spectra. It narrows to half the columns where they are few.
_WINDOW, _NARROWEST_WINDOW = 11, 3


def plan_chain(
    table: Rows, options: Options, names: Sequence[str], categories: Categories, is_clean: bool
) -> tuple[Chain, list[Finding]]:
    """A table that `is_clean` is taken to have no gap and no weights, which spares a pass."""
    # A blank in a table of counts is a zero, however many there are.
    mode = "impute" if options.method == "ca" and options.missing == "auto" else options.missing
    cleaning = Cleaning(Chain(names), False, []) if is_clean else plan_cleaning(table, mode, names)
    chain, findings = _before_filling(cleaning.chain, table, options)
    findings, has_gaps = cleaning.findings + findings, cleaning.has_gaps
    if options.has_categories:
        indicators, found, has_gaps = plan_indicators(
            chain.over(table), chain.names, categories, options.method == "famd"
        )
        chain, findings = chain.then(indicators), findings + found
    if options.method == "ca":
        weighing, found = plan_weighing(chain.over(table), chain.names)
        return chain.then(weighing, Profiles()), findings + found
    if has_gaps:
        filling, found = plan_filling(chain.over(table), chain.names, options.max_iterations)
        chain, findings = chain.then(filling), findings + found
    return _after_filling(chain, options), findings


def _before_filling(chain: Chain, table: Rows, options: Options) -> tuple[Chain, list[Finding]]:
    """An imputed cell may be negative, so whatever needs positive ones comes first."""
    if options.preprocess in ("log_counts", "hellinger"):
        rows = chain.over(table)
        total, findings = rows.remember("totals", lambda: survey_totals(rows, chain.names))
        return chain.then(LogCounts(total) if options.preprocess == "log_counts" else Hellinger()), findings
    if options.preprocess in ("log", "log1p", "clr"):
        return chain.then(Logarithm(plus_one=options.preprocess == "log1p")), []
    if options.log_columns and not options.takes_changes:
        return chain.then(plan_logarithms(chain.over(table), chain.names, options.log_columns)), []
    return chain, []


def _after_filling(chain: Chain, options: Options) -> Chain:
    step: Step
    match options.preprocess:
        case "clr":
            step = NormaliseRows(removes_level=True, removes_size=False)
        case "snv":
            step = NormaliseRows(removes_level=True, removes_size=True)
        case "l2":
            step = NormaliseRows(removes_level=False, removes_size=True)
        case "derivative":
            step = Derivative(_window(len(chain.names)))
        case _:
            return chain
    return chain.then(step)


def _window(width: int) -> int:
    if width < _NARROWEST_WINDOW:
        raise PcaError(
            "invalid_argument",
            f"preprocess='derivative' is the slope along each row, as of a spectrum, and needs {_NARROWEST_WINDOW} "
            "columns or more. For changes from row to row, use 'difference'.",
        )
    largest_odd = (width // 2 - 1) | 1
    return min(max(largest_odd, _NARROWEST_WINDOW), _WINDOW)
