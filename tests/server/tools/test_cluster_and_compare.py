"""pca_cluster and pca_compare: their figures against pandas and SciPy, and what their sentences claim."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import subspace_angles
from scipy.spatial.distance import pdist

import pca_core
from pca_core.inference.moved_means import moved_means
from tests.clients import Tools
from tests.tables import csv_text, planted, reference

RNG = np.random.default_rng(0)
KINDS = RNG.permutation(np.repeat([0, 1, 2], [30, 50, 70]))
SHOPS = pd.DataFrame(
    np.exp(3 + 2 * np.eye(4)[KINDS] + 0.15 * RNG.standard_normal((150, 4))), columns=list("abcd")
).assign(
    town=np.where((KINDS == 0) & (RNG.random(150) < 0.9), "old", "new"),
    rent=np.where(np.arange(150) % 10, 5.0 * (KINDS == 2) + RNG.standard_normal(150), np.nan),
    shop=[f"shop {row}" for row in range(150)],
)


def test_each_cluster_is_marked_in_the_files_own_units(tools):
    SHOPS.to_csv(tools.folder / "t.csv", index=False)
    fit = tools.fit(path="t.csv", exclude=["rent"], preprocess="log", exclude_rows=["shop 0"])
    result = Tools(tools.folder).cluster(model_id=fit["model_id"], output_path="out.csv", keep_columns=["town"])
    written, shops = pd.read_csv(tools.folder / "out.csv"), SHOPS[1:].reset_index(drop=True)
    assert (list(written), result["n_clusters"], result["distinct"]) == (["shop", "town", "cluster"], 3, True)
    assert written.cluster.groupby(KINDS[1:]).nunique().tolist() == [1, 1, 1]
    for cluster in result["clusters"]:
        members = shops[written.cluster == cluster["cluster"]]
        kind = KINDS[members.index[0] + 1]
        assert (cluster["size"], set(cluster["typical_rows"]) <= set(members.shop)) == (len(members), True)
        assert cluster.get("supplementary_rows") == (["shop 0"] if kind == KINDS[0] else None)
        for mark in cluster["marks"]:
            own, every = (
                rows[mark["column"]] == mark["level"] if "level" in mark else rows[mark["column"]]
                for rows in (members, shops)
            )
            assert_allclose([mark["mean"], mark["overall"]], [own.mean(), every.mean()], rtol=1e-5)
        assert cluster["marks"][0]["column"] == "abc"[kind]
        assert f"has high {'abc'[kind]} ({members['abc'[kind]].mean():.3g} against" in result["summary"]
        assert [("town", "old"), ("town", "new"), ("rent", None)][kind] in [
            (m["column"], m.get("level")) for m in cluster["marks"]
        ]
    assert "3 distinct groups" in result["summary"]


def test_one_cloud_is_called_one_and_its_size_axis_is_pointed_out(tools):
    x = np.exp(RNG.standard_normal((200, 1)) / 2 + RNG.standard_normal((200, 5)) / 10)
    model = {"model_id": tools.fit(data=x.tolist())["model_id"]}
    result = tools.cluster(**model)
    assert (result["distinct"], "cuts through one cloud" in result["summary"], "overall size" in result["summary"]) == (
        False,
        True,
        True,
    )
    assert tools.cluster(**model, components=[2, 3], n_clusters=4)["components"] == [2, 3]
    few = {"model_id": tools.fit(data=[[0, 1], [1, 0], [0, 1], [2, 2]])["model_id"]}
    assert "only 3 rows differ" in tools.refusal("invalid_argument", "cluster", **few, n_clusters=4)


def test_respondents_are_segmented_by_their_answers(tools):
    answers = {f"q{j}": np.where(RNG.random(150) < 0.93, np.array(list("xyz"))[KINDS], "w") for j in range(8)}
    pd.DataFrame(answers).to_csv(tools.folder / "t.csv", index=False)
    result = tools.cluster(model_id=tools.fit(path="t.csv", method="mca", n_components=2)["model_id"])
    assert {(each["size"], each["marks"][0]["level"]) for each in result["clusters"]} == {
        (30, "x"),
        (50, "y"),
        (70, "z"),
    }


def sample(seed, degrees=0, n=300):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.eye(6)
    turn[:2, :2] = [[cos, sin], [-sin, cos]]
    mixing = np.linalg.qr(np.random.default_rng(99).standard_normal((6, 6)))[0]
    return (np.random.default_rng(seed).standard_normal((n, 6)) * [3, 1.8, 1, 1, 1, 1]) @ turn @ mixing


def compared(tools, first, second, **arguments):
    return tools.compare(model_ids=[tools.fit(data=x.tolist(), **arguments)["model_id"] for x in (first, second)])


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_one_population_seldom_differs_and_a_turned_axis_does(tools, scale):
    same = [compared(tools, sample(seed), 5 + 3 * sample(100 + seed), scale=scale)["differs"] for seed in range(10)]
    turned = [compared(tools, sample(seed), sample(100 + seed, 35), scale=scale)["differs"] for seed in range(10)]
    assert (sum(same) <= 1, sum(turned) >= 9) == (True, True)


def test_angles_are_of_the_shared_columns_by_name_and_axes_are_matched(tools):
    first, second = sample(0), sample(1, 70)
    texts = csv_text(first, "abcdef"), csv_text(np.c_[second[:, ::-1], planted(300, 1, [])], "fedcbag")
    result = tools.compare(model_ids=[tools.fit(text=text, n_components=2)["model_id"] for text in texts])
    own, other = reference(first)[1][:2], reference(np.c_[second, planted(300, 1, [])])[1][:2, :6]
    cosines = np.abs(np.sum(own * other[::-1], axis=1)) / np.linalg.norm(other[::-1], axis=1)
    assert [(pair["component"], pair["match"]) for pair in result["components"]] == [(1, 2), (2, 1)]
    assert_allclose([pair["congruence"] for pair in result["components"]], cosines, atol=1e-5)
    assert_allclose([pair["angle"] for pair in result["components"]], np.degrees(np.arccos(cosines)), atol=1e-3)
    assert result["subspace_angle"] == pytest.approx(np.degrees(subspace_angles(own.T, other.T).max()), abs=1e-3)
    assert (result["n_shared_columns"], "to become the second's PC2" in result["summary"]) == (6, True)


def test_the_same_few_rows_in_two_years_show_the_column_that_changed(tools):
    rng = np.random.default_rng(1)
    before = rng.standard_normal((40, 1)) + 0.5 * rng.standard_normal((40, 6))
    after = before + 0.05 * rng.standard_normal((40, 6))
    after[:, 2] = rng.standard_normal(40)
    names, order = np.array([f"s{row}" for row in range(40)]), rng.permutation(40)
    texts = csv_text(before, "abcdef", list(names)), csv_text(after[order], "abcdef", list(names[order]))
    result = tools.compare(model_ids=[tools.fit(text=text, scale="standard")["model_id"] for text in texts])
    assert (result["differs"], [column["name"] for column in result["moved_columns"]]) == (True, ["c"])
    assert "differ by more than sampling" in result["summary"]


def test_what_cannot_be_compared_or_tested_says_why(tools):
    np.save(tools.folder / "x.npy", sample(0))
    gone, other = tools.fit(path="x.npy")["model_id"], tools.fit(data=sample(1).tolist())["model_id"]
    (tools.folder / "x.npy").unlink()
    result = tools.compare(model_ids=[gone, other])
    assert (result["differs"], "has changed or gone" in result["summary"], result["components"][0]["angle"] < 15) == (
        None,
        True,
        True,
    )
    named = tools.fit(text=csv_text(sample(2), "abcdef"))["model_id"]
    assert "share fewer than 2" in tools.refusal("column_mismatch", "compare", model_ids=[named, other])


def test_rows_with_the_same_names_are_paired_by_name_which_shows_a_slight_turn(tools):
    names, order = np.array([f"s{row}" for row in range(300)]), np.random.default_rng(0).permutation(300)
    texts = csv_text(sample(0), "abcdef", list(names)), csv_text(sample(0, 2)[order], "abcdef", list(names[order]))
    assert tools.compare(model_ids=[tools.fit(text=text)["model_id"] for text in texts])["differs"]
    assert not compared(tools, sample(0), sample(0, 2))["differs"]


def test_the_same_rows_in_two_fits_say_how_far_their_distances_agree(tools):
    before, names = sample(0, n=60), [f"s{row}" for row in range(60)]
    after = before.copy()
    after[7] += 6
    ids = [tools.fit(text=csv_text(x, "abcdef", names))["model_id"] for x in (before, after)]
    result = tools.compare(model_ids=ids)
    assert result["row_agreement"] == pytest.approx(np.corrcoef(pdist(before), pdist(after))[0, 1], abs=1e-5)
    assert result["moved_rows"][0] == "s7"


def test_clusters_of_a_mix_are_described_by_shares_and_not_by_amounts(tools):
    mix = np.where(np.arange(40)[:, None] < 20, [6, 2, 2], [2, 4, 4]) * RNG.lognormal(0, 0.05, (40, 3))
    # The rows with the smaller share of the first column have more of it.
    amounts = mix * np.where(np.arange(40) < 20, 1, 10)[:, None]
    result = tools.cluster(model_id=tools.fit(text=csv_text(amounts, "abc"), preprocess="clr")["model_id"])
    shares = amounts[:, 0] / amounts.sum(axis=1)
    found = sorted(mark["mean"] for each in result["clusters"] for mark in each["marks"] if mark["column"] == "a")
    assert_allclose(found, [shares[20:].mean(), shares[:20].mean()], rtol=1e-5)
    assert f"high a ({shares[:20].mean():.1%} of a row's total" in result["summary"]


def test_a_fit_without_a_few_rows_is_no_second_sample(tools):
    table = {"text": csv_text(sample(0), "abcdef", [f"s{row}" for row in range(300)])}
    result = tools.compare(
        model_ids=[tools.fit(**table, **less)["model_id"] for less in ({}, {"exclude_rows": ["s3"]})]
    )
    assert (result["differs"], "very same rows" in result["summary"]) == (None, True)
    assert result["components"][0]["angle"] < 1


@pytest.mark.parametrize("leavers", [[], ["s4"]])
def test_the_same_rows_in_two_fits_say_which_changed_group_and_how(tools, leavers):
    rng, names = np.random.default_rng(0), [f"s{row}" for row in range(60)]
    before, after = (np.eye(6)[np.arange(60) % 3] * [12, 9, 6, 0, 0, 0] + rng.normal(0, 0.5, (60, 6)) for _ in range(2))
    after[:, 5] += 0.3 * after[:, 0]
    if leavers:
        after[4] = after[3]
    ids = [tools.fit(text=csv_text(x, "abcdef", names))["model_id"] for x in (before, after)]
    result = tools.compare(model_ids=ids)
    assert result["regrouped_rows"] == leavers
    assert ("keeps every row in its group" in result["summary"]) == (not leavers)
    assert ("'s4' (up in a)" in result["summary"]) == bool(leavers)


def test_an_axis_that_only_one_table_has_is_pointed_out(tools):
    rng = np.random.default_rng(0)
    flat, full = (rng.standard_normal((300, 2)) @ [[2, 2, 2, 2], [1, -1, 1, -1]] for _ in range(2))
    flat, full = flat + 0.1 * rng.standard_normal((300, 4)), full + 0.1 * rng.standard_normal((300, 4))
    full[:, 0] += 2 * rng.standard_normal(300)
    assert "The second varies in one more way: it has 3 components" in compared(tools, flat, full)["summary"]
    assert "one more way" not in compared(tools, sample(0), sample(1, 35))["summary"]


@pytest.mark.parametrize("are_paired", [False, True])
def test_moved_means_are_those_that_a_t_test_finds(tools, are_paired):
    rng, names = np.random.default_rng(1), [f"s{row}" for row in range(40)] if are_paired else None
    before, noise = (draws - draws.mean(axis=0) for draws in rng.standard_normal((2, 40, 6)))
    after = (before + 0.2 * noise if are_paired else noise) + [0, 0.25, 0.03, -1.5, 0, 0]
    ids = [tools.fit(text=csv_text(x, "abcdef", names), scale="standard")["model_id"] for x in (before, after)]
    result, test = tools.compare(model_ids=ids), stats.ttest_rel if are_paired else stats.ttest_ind
    found = [name for name, p_value in zip("abcdef", test(before, after).pvalue, strict=True) if p_value < 0.05 / 6]
    assert [each["name"] for each in result["moved_means"]] == found[::-1] == (["d", "b"] if are_paired else ["d"])
    pair = np.array([before[:, 3], after[:, 3]])
    shift = np.diff(pair.mean(axis=1))[0] / pair.var(axis=1, ddof=1).mean() ** 0.5
    assert_allclose(
        [*result["moved_means"][0]["means"], result["moved_means"][0]["shift"]],
        [*pair.mean(axis=1), shift],
        1e-5,
        1e-12,
    )
    assert f"the mean has moved for 'd' ({shift:+.2g} pooled sd)" in result["summary"]


def test_means_are_compared_only_in_the_same_units(tools):
    one, other = (np.exp(sample(seed) / 9).tolist() for seed in (0, 1))
    plain, again = (tools.fit(data=rows)["model_id"] for rows in (one, other))
    assert "No column's mean clearly differs" in tools.compare(model_ids=[plain, again])["summary"]
    logged = tools.compare(model_ids=[plain, tools.fit(data=other, preprocess="log")["model_id"]])
    assert ("moved_means" in logged, "column's mean" in logged["summary"]) == (False, False)


@pytest.mark.parametrize("count", [6, 30])
def test_no_cluster_is_passed_over_in_silence(tools, count):
    names = [f"a rather long name for column {number}" for number in range(6)]
    summary = tools.cluster(model_id=tools.fit(text=csv_text(sample(0), names))["model_id"], n_clusters=count)[
        "summary"
    ]
    assert len(summary) <= 1200
    assert summary.count("Cluster ") == 6
    assert summary.endswith("See `clusters` for 24 more.") == (count == 30)


def test_unscaled_clusters_are_marked_first_by_the_columns_that_made_them(tools):
    rng, side = np.random.default_rng(0), np.repeat([-1, 1], 30)[:, None]
    x = side * [0.1, 10, 0] + rng.normal(0, [0.001, 2, 1], (60, 3))
    for scale, first in ("none", "b"), ("standard", "a"):
        result = tools.cluster(model_id=tools.fit(text=csv_text(x, "abc"), scale=scale)["model_id"], n_clusters=2)
        assert [each["marks"][0]["column"] for each in result["clusters"]] == [first] * 2


def test_filled_cells_do_not_make_a_mean_seem_to_move():
    def fitted(rng):
        x = rng.standard_normal((300, 3))
        x[rng.random(300) < 0.45, 2] = np.nan
        return pca_core.fit(x, missing="impute")

    rng, shared = np.random.default_rng(0), [np.arange(3)] * 2
    alarms = [moved_means([fitted(rng), fitted(rng)], shared, np.zeros(3)) for _ in range(50)]
    assert sum(map(bool, alarms)) <= 6


def test_a_constant_that_took_another_value_has_moved(tools):
    ids = [tools.fit(data=np.c_[sample(0), np.full(300, value)].tolist())["model_id"] for value in (5, 9)]
    result = tools.compare(model_ids=ids)
    assert [(each["name"], each["means"]) for each in result["moved_means"]] == [("x7", [5, 9])]
    assert "'x7' (constant in each)" in result["summary"]
