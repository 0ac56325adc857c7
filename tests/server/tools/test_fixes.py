"""A warning's fix, merged into the call, is valid, removes the cause, and does not defeat the request."""

import numpy as np
import pytest

from tests.clients import warning
from tests.tables import csv_text, planted, with_spectrum

X = planted(200, 6, [5, 3]) + 50
NAMES, LABELS = list("abcdef"), [f"r{row}" for row in range(200)]
PAIRED = with_spectrum(400, 12, [40, 20, 10, 9.9, *np.linspace(0.6, 0.1, 8)])[0]


def changed(*changes):
    """Each change is a place and its new value."""
    x = X.copy()
    for place, value in changes:
        x[place] = value
    return csv_text(x, NAMES, LABELS)


def with_column(name, values):
    return csv_text(np.c_[X, values], [*NAMES, name], LABELS)


# The warning's code, the call, and what must hold of the fit once it is fixed.
CASES = {
    "units": ("scale_dominance", {"data": (X * [1000, 1, 1, 1, 1, 1]).tolist()}, {"scale": "standard"}),
    "solver": (
        "not_converged",
        {"data": planted(150, 120, [3]).tolist(), "solver": "iterative", "max_iterations": 1},
        {"n_components": 5},
    ),
    "imputation": (
        "not_converged",
        {"text": changed((np.s_[::3, 0], np.nan)), "max_iterations": 1},
        {"n_rows": 200},
    ),
    "too many": ("components_clamped", {"data": X.tolist(), "n_components": 9}, {"n_components": 6}),
    "cut by count": ("spectral_gap", {"data": PAIRED.tolist(), "n_components": 3}, {"n_components": 4}),
    "cut by target": ("spectral_gap", {"data": PAIRED.tolist(), "variance_target": 0.8}, {"n_components": 4}),
    "dropped": ("missing_values", {"text": changed((np.s_[:15, 0], np.nan))}, {"n_rows": 200, "n_columns": 6}),
    "imputed": ("missing_values", {"text": changed((np.s_[:70, 0], np.nan))}, {"n_rows": 130, "n_columns": 6}),
    "imputed, beside a mostly empty column": (
        "missing_values",
        {"text": changed((np.s_[:70, 0], np.nan), (np.s_[:180, 1], np.nan)), "exclude": ["f"]},
        {"n_rows": 130, "n_columns": 4},
    ),
    "dropped, beside a mostly empty column": (
        "missing_values",
        {"text": changed((np.s_[:15, 0], np.nan), (np.s_[:180, 1], np.nan)), "columns": list("abcd")},
        {"n_rows": 200, "n_columns": 3},
    ),
    "code": (
        "suspect_values",
        {"text": changed((np.s_[:3, 0], -200)), "read": {"delimiter": ","}, "scale": "standard"},
        {"n_rows": 197},
    ),
    "period": (
        "suspect_values",
        {"text": with_column("year", 2001 + np.arange(200) % 7), "exclude": ["a"]},
        {"columns": list("bcdef")},
    ),
    "total column": ("suspect_values", {"text": with_column("Total", X.sum(axis=1))}, {"columns": NAMES}),
    "total row": (
        "suspect_values",
        {"text": csv_text(np.r_[X, [X.sum(axis=0)]], NAMES, [*LABELS, "Total"])},
        {"n_rows": 201},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_fix_works_and_helps(tools, case):
    code, arguments, expected = CASES[case]
    before = warning(tools.fit(**arguments), code)
    fixed = tools.fit(**{**arguments, **before["fix"]})
    assert expected.items() <= fixed.items()
    if after := warning(fixed, code):
        assert before["message"].split(":")[0].split(".")[0] not in after["message"]
        assert after["severity"] == "info" or code == "missing_values"
    assert before["fix"].get("read", {}).items() >= arguments.get("read", {}).items() or "read" not in before["fix"]


def test_dropping_is_not_offered_where_it_would_lose_most_rows(tools):
    gaps = [(np.s_[column::6, column], np.nan) for column in range(5)]
    assert "fix" not in warning(tools.fit(text=changed(*gaps)), "missing_values")


def test_a_later_tool_offers_no_fix_that_only_the_fit_would_take(tools):
    model = {"model_id": tools.fit(data=(PAIRED * [1000, *[1] * 11]).tolist(), n_components=3)["model_id"]}
    for tool in "diagnose", "describe":
        assert "fix" not in warning(tools.call(tool, **model), "scale_dominance")
