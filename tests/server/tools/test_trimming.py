"""The one trimmer: what it cuts first, and that `omitted` counts it."""

import json

from hypothesis import given
from hypothesis import strategies as st

from pca_schemas.base import Result
from pca_server.reports.trimming import Part, trimmed


class Page(Result):
    summary: str
    omitted: list[str]
    names: list[str]
    values: list[int]
    detail: list[int]
    matrix: list[int] | None = None


PARTS = [
    Part(("names", "values"), 3, lambda kept, left: f"names {kept} {left}", least=2, beyond=7),
    Part(("detail",), 1, lambda kept, left: f"detail {kept} {left}", least=0),
    Part(("matrix",), 2, lambda kept, left: f"matrix {kept} {left}", is_whole=True),
]


@given(st.integers(2, 200), st.integers(0, 200), st.integers(1, 200), st.integers(250, 4000))
def test_lists_are_cut_in_order_no_further_than_needed_and_accounted_for(n_names, n_details, n_cells, budget):
    lists = {"names": [f"name{i}" for i in range(n_names)], "values": list(range(n_names))}
    lists |= {"detail": list(range(n_details)), "matrix": list(range(n_cells))}
    page = trimmed(Page(summary="Whole.", omitted=[], **lists), PARTS, budget).as_json()
    size, kept = len(json.dumps(page)), {field: len(page.get(field, [])) for field in lists}

    assert (size <= budget, page["summary"]) == (True, "Whole.")
    assert all(page.get(field, []) == entries[: kept[field]] for field, entries in lists.items())
    assert (kept["names"], kept["matrix"] in (0, n_cells)) == (kept["values"], True)
    left = {
        "names": n_names + 7 - kept["names"],
        "detail": n_details - kept["detail"],
        "matrix": n_cells - kept["matrix"],
    }
    assert page["omitted"] == [f"{field} {kept[field]} {count}" for field, count in left.items() if count]
    if kept["names"] < n_names:
        assert (kept["detail"], kept["matrix"], size > budget - 20) == (0, 0, True)
    if not kept["matrix"]:
        assert kept["detail"] == 0
