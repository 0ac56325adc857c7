"""first:last in lists of names, against pandas's own slices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.clients import Tools
from tests.tables import planted, reference

TABLE = pd.DataFrame(
    planted(30, 6, [5, 3]),
    pd.Index([f"day {row // 10} {row % 10}:30" for row in range(30)], name="when"),
    ["Jan", "Feb", "Q3: age", "Apr", "May", "Jan:Feb"],
)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ({"columns": ["Jan:Apr"]}, TABLE.loc[:, "Jan":"Apr"]),
        ({"columns": ["may : feb"]}, TABLE.loc[:, "Feb":"May"]),
        ({"columns": ["Q3: age:May"]}, TABLE.loc[:, "Q3: age":"May"]),
        ({"columns": ["Jan:Feb", "May"]}, TABLE[["Jan:Feb", "May"]]),
        ({"columns": ["when:Feb"]}, TABLE[["Jan", "Feb"]]),
        ({"exclude": ["Feb:Apr"]}, TABLE[["Jan", "May", "Jan:Feb"]]),
        ({"rows": ["day 0 5:30:day 2 1:30"]}, TABLE[5:22]),
        ({"rows": ["day 2 9:30", "day 1 9:30:day 0 1:30"]}, TABLE.iloc[[*range(1, 20), 29]]),
        ({"exclude_rows": ["day 2 3:30:day 2 9:30"]}, TABLE[:23]),
    ],
)
def test_a_range_takes_its_ends_and_all_between(tools, arguments, meant):
    TABLE.to_csv(tools.folder / "t.csv")
    fit = tools.fit(path="t.csv", label_column="when", n_components=2, **arguments)
    assert_allclose(fit["explained_variance"], reference(meant)[0][:2])
    assert Tools(tools.folder).transform(model_id=fit["model_id"])["row_names"] == list(meant.index)


def test_rows_without_names_go_by_their_numbers_and_come_in_the_order_asked(tools):
    model = tools.fit(data=TABLE.to_numpy().tolist(), rows=["1:23"], n_components=2)
    assert_allclose(model["explained_variance"], reference(TABLE[:23])[0][:2])
    found = tools.describe(model_id=model["model_id"], rows=["9", "7:10"])["rows"]
    assert [row["name"] for row in found] == ["9", "7", "8", "10"]


def test_an_end_that_is_not_there_is_named(tools):
    table = {"text": TABLE.to_csv(), "label_column": "when"}
    assert "'Apl' is not a column. Did you mean 'Apr'?" in tools.refusal(
        "invalid_argument", "fit", **table, columns=["Jan:Apl"]
    )
    assert "no row is called that" in tools.refusal("invalid_argument", "fit", **table, rows=["day 0 5:30:day 9"])


def test_too_many_ranges_are_refused(tools):
    ranges = [f"1:{row}" for row in range(2, 204)]
    assert "202 wildcards or ranges" in tools.refusal("too_large", "fit", data=np.eye(210, 3).tolist(), rows=ranges)


@pytest.mark.parametrize(("wanted", "meant"), [("8:11", range(8, 12)), ("10:14", range(10, 15))])
def test_a_range_follows_the_file_through_rows_that_were_set_aside(tools, wanted, meant):
    model = tools.fit(data=TABLE.to_numpy().tolist(), exclude_rows=["11:13"], n_components=2)
    found = tools.describe(model_id=model["model_id"], rows=[wanted])["rows"]
    assert sorted(int(row["name"]) for row in found) == list(meant)
