"""How to get what a result leaves out. Each is a function of how many entries were kept, and how many were not."""

from collections.abc import Callable

Continuation = Callable[[int, int], str]


def _next_page(what: str, call: str, offset: int, otherwise: str = "") -> Continuation:
    return lambda kept, left: f"{left:,} more {what}: call {call}offset={offset + kept}{otherwise}."


def fixed(text: str) -> Continuation:
    return lambda kept, left: text


def counted(text: str) -> Continuation:
    return lambda kept, left: f"{left:,} {text}"


def variables(offset: int) -> Continuation:
    return _next_page("variables", "pca_describe with ", offset)


def described_rows(offset: int) -> Continuation:
    return _next_page("rows", "pca_describe with ", offset)


def inspected_columns(offset: int) -> Continuation:
    return _next_page("entries of columns", "pca_inspect with ", offset)


def eigenvalues(offset: int) -> Continuation:
    return _next_page("eigenvalues", "pca_diagnose with checks=['spectrum'] and ", offset)


def models(offset: int) -> Continuation:
    return _next_page("models", "pca_models with ", offset)


def transformed_rows(offset: int) -> Continuation:
    paged = _next_page("rows", "pca_transform with ", offset, ", or output_path for all")
    return lambda kept, left: paged(kept, left) if kept else "The rows: call pca_transform with output_path."


def lowest_kmo(kept: int, left: int) -> str:
    return f"KMO beyond the {kept} lowest columns: checks=['adequacy'] lists up to 30."


def figures_by_component(kept: int, left: int) -> str:
    return f"Figures for each component stop at PC{kept}; the spectrum goes on with offset."


AXES = fixed("components: call pca_describe, with output_path for all of them.")
COLUMNS = fixed("columns: call pca_describe, with output_path for all of them.")
TOP_VARIABLES = fixed("top_variables of later components: call pca_describe.")
SCORES = fixed("row_names and scores: call pca_transform with this model_id.")
CORRELATIONS = fixed("correlations: too many for this reply. Describe fewer components, or fit fewer columns.")
FIGURES = fixed("Further figures of variables and levels: call pca_describe with `columns` or limit.")
UNROTATED = fixed("The unrotated figures: call pca_describe with limit, or without rotation.")
COMPONENTS = counted("more components: call pca_describe with `components`.")
SUPPLEMENTARY = counted("weaker supplementary columns: call pca_describe with `columns`.")
LEVEL_MEANS = counted("more columns' means by level: name them in `columns`, twenty at most.")
SUPPLEMENTARY_ROWS = counted("more supplementary rows: call pca_describe with `rows`.")
CODINGS = counted("more codings of words: call pca_inspect with fewer `columns`.")
ROW_NAMES = fixed("row_names: call pca_inspect with a smaller limit.")
ROTATED_LOADINGS = counted("more rotated loadings: call pca_describe with `columns`.")
LEVELS = counted("weaker category levels: call pca_describe with `columns`.")
FITTED_OUTLIERS = counted("rows less far out: give a larger `limit`, or call pca_transform with output_path.")
SHIFTS = counted("later components' shifts: compare their saved scores with explained_variance.")
WEAKER_VARIABLES = counted("weaker variables' η².")
MISPLACED_ROWS = counted("more rows among another group: pca_plot with color_by shows them.")
CLUSTER_ROWS = counted("more rows of a cluster: output_path saves them all.")
CLUSTERS = counted("later clusters: output_path saves every row's.")
COMPARED_MEANS = counted("columns whose means moved less.")
COMPARED_COLUMNS = counted("columns that moved less.")
NEW_OUTLIERS = counted("more rows over a limit (see expected_by_chance): their t2 and q show which.")
