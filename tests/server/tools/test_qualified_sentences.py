"""Sentences that would mislead without the fact that goes with them."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tests.clients import left_out, statuses, warning
from tests.tables import csv_text


def exact_table(sds, n_rows, seed=0):
    """Uncorrelated columns with exactly these standard deviations."""
    draws = np.random.default_rng(seed).standard_normal((n_rows, len(sds)))
    return np.linalg.qr(draws - draws.mean(axis=0))[0] * np.sqrt(n_rows - 1) * sds


def shares_of_axis(x, axis):
    return np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[0][:, axis] ** 2


def test_a_fit_names_two_rows_that_make_much_of_its_axis(tools):
    rng = np.random.default_rng(0)
    level = np.r_[-3.4, 3.1, np.linspace(-1.2, 1.2, 22)]
    x = level[:, None] + 0.2 * rng.standard_normal((24, 4))
    names = [f"r{row}" for row in range(24)]
    model = tools.fit(text=csv_text(x, "abcd", names))
    claim = f"Rows 'r0' and 'r1' alone make {shares_of_axis(x, 0)[:2].sum():.1%} of PC1."
    assert claim in model["summary"]
    assert claim in tools.describe(model_id=model["model_id"])["summary"]
    assert " make " not in tools.fit(text=csv_text(x[2:], "abcd", names[2:]))["summary"]


def test_a_graver_warning_does_not_hide_the_rows_that_make_a_clear_axis(tools):
    rng = np.random.default_rng(0)
    first, second = rng.standard_normal((2, 200, 1))
    second[:4] = [[16], [15], [14], [13]]
    x = np.hstack([first + 0.3 * rng.standard_normal((200, 9)), second + 0.3 * rng.standard_normal((200, 3))])
    x[:, -1] = np.arange(200) % 3 + 1
    model = tools.fit(text=csv_text(x, [*"abcdefghijk", "class"]), scale="standard")
    assert model["warnings"][0]["code"] == "suspect_values"
    assert model["summary"].count("PC2 separates 4 rows from the rest") == 1


@pytest.mark.parametrize("seed", range(3))
def test_no_doubtful_gap_crosses_the_edge_of_a_group(tools, seed):
    named = 0
    for third in np.linspace(0.62, 0.8, 10):
        x = exact_table([1, 0.98, third, 0.1], 50, seed)
        model = tools.fit(data=x.tolist(), n_components=2)
        if model["verdict"][0].get("group") == [1, 2]:
            assert warning(model, "spectral_gap")["components"] == [1, 2]
            named += 1
    assert named


def test_a_loose_axis_beside_a_doubtful_gap_keeps_its_sense(tools):
    model = tools.fit(data=exact_table(np.sqrt([10, 5.4, 0.1]), 41).tolist())
    assert statuses(model)[:2] == ["loose", "loose"]
    assert "in broad sense, PC1 and PC2 would still come again" in warning(model, "spectral_gap")["message"]


@pytest.mark.parametrize(("onset", "is_qualified"), [(150, True), (0, False)])
def test_drift_says_when_it_averages_over_rows_before_the_alarm(tools, onset, is_qualified):
    rng = np.random.default_rng(0)
    fitted, new = rng.standard_normal((2, 300, 4)) * [3, 2, 1, 1]
    new[onset:, 3] += 9
    result = tools.transform(model_id=tools.fit(data=fitted.tolist(), n_components=2)["model_id"], data=new.tolist())
    assert result["first_alarm"]["row"] == onset + 1
    assert ("Over all the rows, the 150 before the alarm included, the mean" in result["summary"]) == is_qualified
    assert ("Over all" in warning(result, "drift")["message"]) == is_qualified


@pytest.mark.parametrize(("n_levels", "by_chance"), [(31, "0.3"), (3, None)])
def test_what_many_levels_explain_by_chance_is_given(tools, n_levels, by_chance):
    """The mean of η² is (levels − 1) / (rows − 1)."""
    rng = np.random.default_rng(3)
    codes = rng.permutation(np.arange(101) % n_levels)
    x = exact_table([2, 0.3], 101)
    x[:, 0] += 1.7 * np.sign(codes % 3 - 0.5)
    lines = [f"{a},{b},kind {code}" for (a, b), code in zip(x, codes, strict=True)]
    model = tools.fit(text="\n".join(["a,b,kind", *lines]))
    summary = tools.describe(model_id=model["model_id"], columns=["kind"])["summary"]
    assert "The levels of 'kind' differ on PC1" in summary
    stated = re.search(r"chance alone gives about ([\d.]+)\)", summary)
    assert (stated and stated[1]) == by_chance


def trees(tools, slope=1, **options):
    """Pines have no value of c."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.permutation(["pine"] * 20 + ["oak"] * 60 + [None] * 10)})
    frame[[*"abcy", "w"]] = rng.uniform(10, 12, (90, 5)) + np.outer(frame.kind == "pine", [9, 9, 0, 1, 0])
    frame["c"] = (slope * frame.a + frame.c).mask(frame.kind == "pine")
    fit = tools.fit(text=frame.to_csv(index=False), columns=list("abc"), weight_column="w", missing="impute", **options)
    return frame, fit["model_id"]


@pytest.mark.parametrize("options", [{}, {"log_columns": ["a", "c"], "scale": "standard"}])
@pytest.mark.parametrize(("named", "given"), [("", "abc"), ("b", "b"), ("y", "y"), ("cy", "cy")])
def test_a_named_category_gets_its_groups_means_of_the_cells_in_the_file(tools, options, named, given):
    frame, model_id = trees(tools, **options)
    levels = tools.describe(model_id=model_id, columns=["kind", *named])["categories"]
    assert [level["level"] for level in levels] == ["oak", "pine"]
    for level in levels:
        own = frame[frame.kind == level["level"]]
        expected = {name: np.average(own[name], weights=own.w) for name in given}
        found = {each["name"]: each["mean"] for each in level["means"]}
        assert found == {k: None if np.isnan(v) else pytest.approx(v, 1e-5) for k, v in expected.items()}
    assert "means" not in tools.describe(model_id=model_id)["categories"][0]


@pytest.mark.parametrize("slope", [3, -3])
def test_a_cluster_is_not_marked_by_cells_that_were_imputed(tools, slope):
    clusters = tools.cluster(model_id=trees(tools, slope)[1], n_clusters=2)["clusters"]
    (pines,) = [cluster for cluster in clusters if cluster["size"] == 20]
    assert {mark["column"] for mark in pines["marks"] if not mark.get("supplementary")} == {"a", "b"}


@pytest.mark.parametrize(("rotation", "sign"), [("varimax", -1), ("oblimin", 1), ("promax", 1)])
def test_an_oblique_factor_points_with_most_of_its_items(tools, rotation, sign):
    rng = np.random.default_rng(0)
    pattern = np.array([[0.7, 0.7, 0.7, -1, 0, 0], [0, 0, 0, 0, 0.8, 0.7]])
    x = rng.standard_normal((150, 2)) @ pattern + 0.2 * rng.standard_normal((150, 6))
    scores = tools.transform(model_id=tools.fit(data=x.tolist(), n_components=2)["model_id"], rotation=rotation)[
        "scores"
    ]
    assert sign * np.corrcoef(x[:, 0], np.array(scores)[:, 0])[0, 1] > 0.9


def test_rows_beyond_the_limits_are_said_to_have_moved_although_they_are_worth_few(tools):
    rng = np.random.default_rng(0)
    x = lfilter([1], [1, -0.85], rng.standard_normal((224, 4)), axis=0)
    x[200:, 2] += 4 * x[:200, 2].std()
    model_id = tools.fit(data=x[:200].tolist(), scale="standard", n_components=2)["model_id"]
    shift = (x[200:, 2].mean() - x[:200, 2].mean()) / x[:200, 2].std(ddof=1)
    assert f"{shift:+.2f} in 'x3'" in tools.transform(model_id=model_id, data=x[200:].tolist())["summary"]


@pytest.mark.parametrize("rotation", ["varimax", "oblimin"])
@pytest.mark.parametrize("rising", [["a", "d"], ["c", "f"], ["f"]])
def test_rotated_axes_rise_with_the_positive_columns(tools, rotation, rising):
    rng = np.random.default_rng(0)
    pattern = np.array([[1, 0.9, -0.8, 0, 0, 0], [0, 0, 0, 0.9, 0.8, -0.6]])
    x = rng.standard_normal((150, 2)) @ pattern + 0.3 * rng.standard_normal((150, 6))
    model_id = tools.fit(text=csv_text(x, "abcdef"), n_components=2, positive=rising)["model_id"]
    scores = np.array(tools.transform(model_id=model_id, rotation=rotation)["scores"])
    loadings = tools.describe(model_id=model_id, rotation=rotation)["rotation"]["loadings"]
    for name in rising:
        assert max(np.corrcoef(x[:, "abcdef".index(name)], scores.T)[0, 1:], key=abs) > 0.8
        assert max(next(each["loading"] for each in loadings if each["name"] == name), key=abs) > 0.4


def first_axes(x, is_standardised):
    z = (x - x.mean(axis=0)) / (x.std(axis=0) if is_standardised else 1)
    return np.linalg.svd(z, full_matrices=False)[2]


@pytest.mark.parametrize("scale", ["none", "standard"])
@pytest.mark.parametrize("far", [[9, 9, 9, 9], [9, 8, 3, 2], [20, -20, 20, -20]])
def test_what_an_axis_would_be_without_its_rows_is_that_of_a_fit_without_them(tools, scale, far):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((60, 1)) + 0.4 * rng.standard_normal((60, 4))
    x[:2] += far
    cosines = np.abs(first_axes(x[2:], scale == "standard") @ first_axes(x, scale == "standard")[0])
    number, angle = cosines.argmax() + 1, np.degrees(np.arccos(cosines.max()))
    model = tools.fit(data=x.tolist(), scale=scale)
    texts = [
        model["summary"],
        tools.describe(model_id=model["model_id"])["summary"],
        tools.plot(model_id=model["model_id"], kind="loadings").text,
    ]
    outcomes = r"no leading axis would be like it|it would (?:become PC(.), and )?turn by \D*(\d+)°"
    for text in texts:
        said = re.search(rf"Without them(?:, as in about 1 sample in 7,)? ({outcomes})", text)
        assert (int(said[2] or 1), int(said[3])) == (number, max(round(angle), 1)) if angle <= 45 else said[3] is None


@pytest.mark.parametrize(("n_labelled", "is_named"), [(20, True), (100, False)])
def test_a_group_apart_that_is_a_level_is_named_and_no_alarm(tools, n_labelled, is_named):
    rng = np.random.default_rng(0)
    x, ranks = rng.standard_normal((200, 3)), rng.permutation(200)
    x[ranks < 20] += 30
    lines = [
        f"{a},{b},{c},{'rare' if rank < n_labelled else 'usual'}" for (a, b, c), rank in zip(x, ranks, strict=True)
    ]
    model = tools.fit(text="\n".join(["a,b,c,kind", *lines]))
    assert "PC1 separates 20 rows from the rest" in model["summary"]
    assert ("those with kind 'rare'" in model["summary"]) == is_named
    assert warning(model, "influential_rows")["severity"] == ("info" if is_named else "warning")


@pytest.mark.parametrize("growth", [0, 0.6])
def test_axes_are_set_against_the_totals_that_a_step_removed(tools, growth):
    rng = np.random.default_rng(0)
    sizes = rng.standard_normal((80, 1))
    x = np.exp(sizes * [1 + growth, 1, 1, 1] + 0.1 * rng.standard_normal((80, 4)))
    model_id = tools.fit(data=x.tolist(), preprocess="clr")["model_id"]
    scores, result = np.array(tools.transform(model_id=model_id)["scores"]), tools.describe(model_id=model_id)
    expected = np.corrcoef(np.log(x.sum(axis=1)), scores.T)[0, 1:]
    assert result["row_total_correlation"] == pytest.approx(expected, abs=1e-4)
    claim = f"still go with PC1 (r = {expected[0]:.2f})." if growth else "None of these axes clearly follows"
    assert claim in result["summary"]
    shares = tools.fit(data=(100 * x / x.sum(axis=1, keepdims=True)).round(2).tolist(), preprocess="clr")
    assert "totals" not in tools.describe(model_id=shares["model_id"])["summary"]


def test_a_large_correlation_that_is_no_clear_link_is_given(tools):
    x = exact_table([3, 1, 0.5, 1], 14)
    x[:, 3] = 0.5 * x[:, 0] / 3 + 0.75**0.5 * x[:, 3]
    model = tools.fit(text=csv_text(x, "abcy"), exclude=["y"], positive=["a"])
    assert "chance can give the r = 0.50 of 'y' with PC1." in tools.describe(model_id=model["model_id"])["summary"]


@pytest.mark.parametrize(
    ("names", "mean", "doubted"),
    [
        (["psu", "wt"], 1, ["psu", "wt"]),
        (["rooms", "hv005"], 10**6, ["hv005"]),
        (["cluster", "weight"], 70, ["cluster"]),
        (["rooms", "weight"], 1, None),
    ],
)
def test_a_surveys_design_is_not_fitted_unremarked(tools, names, mean, doubted):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(1, 30, 150), mean * rng.uniform(0.5, 1.5, 150), exact_table([2, 1], 150)])
    found = warning(tools.fit(text=csv_text(x, [*names, "a", "b"]), scale="standard"), "suspect_values")
    assert (found and found["columns"]) == doubted


def test_groups_whose_rows_are_all_alike_are_described(tools):
    text = "a,b,c,g\n0.2,-0.5,-0.4,\n-2.4,1.8,1.1,\n" + "1,1,1,a\n1,1,1,b\n" * 5
    assert "misplaced_rows" not in tools.describe(model_id=tools.fit(text=text)["model_id"])


def test_a_famd_whose_only_category_has_become_constant_names_it(tools):
    text = "a,b,c,g\n1,5,3,x\n2,3,3,x\n4,4,3,x\n3,1,3,x\n5,2,3,x\n6,9,,y\n"
    model = tools.fit(text=text, method="famd", missing="drop", columns=list("abcg"))
    assert {name for entry in model["input"]["columns_left_out"] for name in entry["names"]} == {"c", "g"}


def test_a_weak_axis_of_a_large_table_is_not_lost_to_a_sample(tools, folder):
    x = np.random.default_rng(0).standard_normal((40_000, 60)) * np.r_[1.12, np.ones(59)]
    x[0, 0] = 2000
    np.save(folder / "weak.npy", x)
    angle = np.degrees(
        np.arccos(abs(np.linalg.eigh(np.cov(x[1:].T))[1][:, -1] @ np.linalg.eigh(np.cov(x.T))[1][:, -1]))
    )
    assert f"about {angle:.0f}°." in tools.fit(path="weak.npy")["summary"]


def test_a_category_that_where_has_narrowed_to_one_level_is_left_out_as_constant(tools):
    text = "a,b,sex\n1,5,M\n2,3,M\n4,4,M\n3,1,F\n5,2,M\n6,9,F\n"
    assert left_out(tools.fit(text=text, where="sex = 'M'")) == {"constant": ["sex"]}
