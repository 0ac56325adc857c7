"""What the summaries claim of axes and of the columns beside them, set against the table itself."""

import re

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import hadamard, sqrtm
from sklearn import datasets

from pca_core.interpretation.links import joint_p_value
from pca_core.interpretation.supplementary import Association
from tests.clients import statuses, warning
from tests.tables import csv_text, planted, real_table, reference, with_correlations, with_spectrum


def describe(tools, text, fit=(), **arguments):
    return tools.describe(model_id=tools.fit(text=text, **dict(fit))["model_id"], **arguments)


def first_axis(tools, loadings, scale="none"):
    """The sentence on a PC1 with exactly these correlations, over columns of unit variance."""
    table = csv_text(with_correlations(loadings), "abcdefghij"[: len(loadings)])
    found = describe(tools, table, {"scale": scale})
    assert [variable["correlation"][0] for variable in found["variables"]] == pytest.approx(loadings, abs=1e-5)
    return re.sub(r"PC1 \(.*?\) (.*?)\. It .*", r"\1", found["axes"][0]["sentence"])


def test_the_second_axis_of_iris_can_be_read(tools):
    fit = tools.fit(text=real_table(datasets.load_iris), scale="standard")
    described, diagnosis = tools.describe(model_id=fit["model_id"]), tools.diagnose(model_id=fit["model_id"])
    assert statuses(fit) == ["clear"] * 4
    assert "PC2 (22.9%) rises with sepal width (cm) and sepal length (cm)." in described["summary"]
    assert "separates them (η² = 0.93), with 'virginica' high and 'setosa' low" in described["summary"]
    assert "the later PC2 to PC4 can be read too" in diagnosis["summary"]


def test_a_tiny_axis_that_separates_two_kinds_is_clear_and_said_to(tools):
    """Like the measurements of crabs: size, then shape, then the kind in under 1% of the variance."""
    rng, kinds = np.random.default_rng(0), np.repeat([1, -1], 100)
    factors = np.c_[rng.standard_normal((200, 2)) * [10, 2], 0.8 * kinds]
    x = factors @ hadamard(8)[:3] + 0.4 * rng.standard_normal((200, 8))
    found = describe(
        tools, csv_text(x, "abcdefgh", np.repeat(["blue", "orange"], 100).tolist(), "kind"), {"scale": "standard"}
    )
    scores = reference(x, "standard")[2][:, 2]
    high, low = ("blue", "orange") if scores[:100].mean() > 0 else ("orange", "blue")
    eta2 = np.corrcoef(scores, kinds)[0, 1] ** 2
    assert (statuses(found)[2], found["axes"][2]["explained_variance_ratio"] < 0.01) == ("clear", True)
    assert f"on PC3, which separates them (η² = {eta2:.2g}), with '{high}' high and '{low}' low" in found["summary"]


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_diabetes, datasets.load_breast_cancer])
def test_the_columns_named_at_each_end_of_an_axis_are_there(tools, load):
    table = load()
    names = [f"<{name}>" for name in table.feature_names]
    found, checked = describe(tools, csv_text(table.data, names), {"scale": "standard"}), 0
    for axis, weights in zip(found["axes"], reference(table.data, "standard")[1], strict=False):
        if ends := re.search(r"opposes (.*) \(positive end\) to (.*) \(negative end\)", axis["sentence"]):
            for sign, end in zip((1, -1), ends.groups(), strict=True):
                named = re.findall("<.*?>", end)
                assert named == [names[column] for column in np.argsort(-sign * weights)[: len(named)]]
                checked += len(named)
    assert checked > 10


@pytest.mark.parametrize(
    ("loadings", "sentence"),
    [
        ([0.9, 0.88, 0.85, 0.87], "is an overall level: all columns rise with it about equally"),
        ([0.95, 0.9, 0.8, 0.5], "is an overall level: all columns rise with it, most of all a, b and c"),
        ([0.91, 0.81, 0.007, 0.28], "rises with a and b"),
        ([0.9, 0.85, 0.8, -0.19], "rises with a, b and c"),
        (
            [0.95, -0.9, -0.89, -0.88, -0.8, -0.8, -0.8, -0.8, -0.8, -0.8],
            "is mostly an overall level: 9 of 10 columns fall with it, most of all b, c and d; a goes the other way",
        ),
        ([0.9, -0.85, 0.8, -0.7], "opposes a and c (positive end) to b and d (negative end)"),
        (
            [0.98, 0.97, 0.96, 0.9, 0.85, 0.8, 0.75, 0.7, 0.1, -0.45],
            "is mostly an overall level: 8 of 10 columns rise with it, most of all a, b and c; j goes the other way",
        ),
    ],
)
def test_an_axis_is_described_only_by_what_is_true_and_matters(tools, loadings, sentence):
    assert first_axis(tools, loadings) == sentence


def test_a_small_curvature_names_its_middle_as_well_as_its_ends(tools):
    shapes = np.linalg.qr(np.vander(np.linspace(-1, 1, 7), 3, increasing=True))[0].T
    x = np.random.default_rng(0).standard_normal((300, 3)) * [20, 6, 1] @ shapes
    sentence = describe(tools, csv_text(x, "abcdefg"))["axes"][2]["sentence"]
    assert re.search(r"opposes [ag] and [ag] \(positive end\) to d, [ce] and [ce] \(negative end\)", sentence)


def test_one_more_row_changes_nothing_and_an_axis_that_is_one_column_says_so(tools):
    x = np.random.default_rng(0).standard_normal((5001, 20)) * np.linspace(1, 3, 20)
    fewer, more = (tools.fit(data=x[:n].tolist()) for n in (5000, 5001))
    assert statuses(fewer) == statuses(more)
    assert all("is mainly one column, x20." in fit["summary"] for fit in (fewer, more))


@pytest.mark.parametrize("shape", [(300, 12), (60_000, 12), (2000, 300)])
def test_planted_axes_are_clear_and_advised_at_any_size(tools, folder, shape):
    np.save(folder / "t.npy", planted(*shape, [12, 8, 5]))
    fit = tools.fit(path="t.npy")
    assert statuses(fit) == ["clear"] * 3 + ["unstable"] * 2
    assert "PC1 to PC3 are clear" in fit["summary"]
    assert "advise 3 components" in tools.diagnose(model_id=fit["model_id"], checks=["retention"])["summary"]


def test_noise_is_described_but_called_unstable(tools):
    model = {"model_id": tools.fit(data=planted(50, 20, []).tolist())["model_id"]}
    diagnosis = tools.diagnose(**model)
    assert (diagnosis["retention"]["recommended"], diagnosis["gaps"]["groups"]) == (0, [])
    assert diagnosis["retention"]["rules"]["kaiser"] > 5
    assert diagnosis["summary"].startswith("PC1 to PC5 are unstable")
    assert re.match(r"PC2 \(.*x\d.* It is unstable", tools.describe(**model, components=[2])["axes"][0]["sentence"])
    assert tools.diagnose(**model) == diagnosis


def test_a_group_is_the_same_in_the_verdict_the_warning_and_the_bootstrap(tools):
    x = with_spectrum(400, 20, [40, 10, 9.9, *np.linspace(1.3, 0.7, 17)])[0]
    diagnosis = tools.diagnose(model_id=tools.fit(data=x.tolist(), n_components=2)["model_id"])
    assert (statuses(diagnosis), diagnosis["verdict"][1]["group"]) == (["clear", "together"], [2, 3])
    assert diagnosis["gaps"]["groups"] == [[2, 3]] == [warning(diagnosis, "spectral_gap")["components"]]
    assert "PC2 and PC3 hold only together" in diagnosis["summary"]
    stability = diagnosis["stability"]
    assert stability["components"][1]["angle_95"] > 45 > 15 > stability["groups"][0]["angle_95"]


@pytest.mark.parametrize(("second", "words"), [(9.7, "are tied"), (5.4, "cannot be separated with 41 rows")])
def test_only_near_equal_eigenvalues_are_called_tied(tools, second, words):
    fit = tools.fit(data=with_spectrum(41, 4, [10, second, 0.5, 0.05])[0].tolist())
    assert re.match(rf"PC1 \(.*\) and PC2 \(.*\) {words}\.", warning(fit, "spectral_gap")["message"])


def test_the_verdict_outlives_the_source(tools, folder):
    path = tools.write("wine.csv", real_table(datasets.load_wine))
    model = {
        "model_id": tools.fit(path=path, scale="standard")["model_id"],
        "kind": "loadings",
        "components": [1, 2, 5],
    }
    before = tools.plot(**model).text
    (folder / path).unlink()
    assert ("are clear" in before, tools.plot(**model).text) == (True, before)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_outcome_that_follows_a_late_axis_is_named(tools, sign):
    x = with_spectrum(60, 8, [50, 20, 9, 4, 2, 1, 0.5, 0.2])[0]
    scores = reference(x)[2][:, 3]
    outcome = sign * scores + 2 * np.random.default_rng(1).standard_normal(60)
    found = describe(tools, csv_text(np.c_[x, outcome], "abcdefghy"), {"exclude": ["y"], "n_components": 2})
    way, r = "rises" if sign > 0 else "falls", np.corrcoef(scores, outcome)[0, 1]
    assert f"'y' {way} along PC4, beyond the kept components (r = {r:.2f})." in found["summary"]


@pytest.mark.parametrize(
    ("p_value", "claim"), [(0.07, "do not clearly differ"), (0.03, "do not clearly differ"), (1e-4, "differ on PC1")]
)
def test_groups_differ_only_if_that_survives_the_axes_tried(tools, p_value, claim):
    """Four axes are tried, so 0.03 on one of them is no surprise."""
    codes = np.repeat([-1.0, 0, 1], 21)
    within = np.random.default_rng(0).standard_normal((3, 21, 4))
    within = np.linalg.qr((within - within.mean(axis=1, keepdims=True)).reshape(63, 4))[0]
    eta2 = stats.beta.isf(p_value, 1, 30)
    x = within * [(1 - eta2) ** 0.5, 0.5, 0.3, 0.1] + np.outer(codes / 42**0.5, [eta2**0.5, 0, 0, 0])
    assert stats.f_oneway(*x[:, 0].reshape(3, 21)).pvalue == pytest.approx(p_value)
    summary = describe(tools, csv_text(x, "abcd", np.repeat(list("uvw"), 21).tolist(), "site"))["summary"]
    assert f"The levels of 'site' {claim}" in summary


def test_groups_that_differ_a_little_on_every_axis_are_not_said_to_be_alike(tools):
    sides = np.repeat([1.0, -1], 30)
    within = np.linalg.qr(np.c_[np.ones(60), sides, planted(60, 8, [])])[0][:, 2:]
    # Each of eight uncorrelated columns has η² = 0.09 (p = 0.02), and together they have 0.72.
    x = within @ sqrtm(np.eye(8) - 0.09) + 0.3 * sides[:, None] / 60**0.5
    table = csv_text(x * np.arange(8, 0, -1), "abcdefgh", np.repeat(list("uv"), 30).tolist(), "site")
    assert describe(tools, table, {"n_components": 8})["summary"].endswith(
        "to PC1 to PC8 taken together, though to no single one among so many tests: 'site'."
    )


def test_the_joint_test_is_that_of_a_manova():
    x, groups = with_spectrum(60, 3, [1, 1, 1])[0], np.arange(60) % 4
    shares = sum(np.outer(mean := x[groups == level].mean(axis=0), mean) for level in range(4)).diagonal() * 15 / 59
    # Pillai's F for three responses and three degrees of freedom between groups, as in R's summary.manova.
    expected = stats.f.sf(168 / 9 * shares.sum() / (3 - shares.sum()), 9, 168)
    assert joint_p_value(Association(shares, 3, 60), shares.sum(), np.arange(3), 60) == pytest.approx(expected)


def test_a_column_is_set_against_each_axis_that_it_follows(tools):
    x = with_spectrum(200, 4, [9, 4, 1, 0.2])[0]
    outcome = reference(x)[2][:, :3] @ [-0.6 / 3, 0, 0.8]
    summary = describe(tools, csv_text(np.c_[x, outcome], "abcdy"), {"exclude": ["y"]})["summary"]
    assert "'y' rises along PC3 (r = 0.80); also PC1 (r = -0.60)." in summary


def test_the_levels_named_at_the_ends_are_not_those_of_a_single_row(tools):
    x = np.outer([*[1] * 30, *[-1] * 30, 1.5], [1, 1, 1]) + planted(61, 3, [], noise=0.1)
    summary = describe(tools, csv_text(x, "abc", [*"u" * 30, *"v" * 30, "w"], "site"))["summary"]
    assert "with 'u' high and 'v' low" in summary


def test_many_unrelated_columns_seldom_give_a_link(tools):
    claims = 0
    for seed in range(30):
        x, groups = planted(50, 25, [], seed), np.random.default_rng(seed).choice(list("uvw"), 50).tolist()
        fit = {"columns": [f"x{j}" for j in range(10)]}
        summary = describe(tools, csv_text(x, [f"x{j}" for j in range(25)], groups, "group"), fit)["summary"]
        claims += "(r = " in summary or "(η² = " in summary or "Linked" in summary
    assert claims <= 4


@pytest.mark.parametrize("levels", [[*"abcdefgh", *"uv" * 26], [*"abcdef" * 2, *"uv" * 24]])
def test_one_far_row_in_a_small_level_is_seldom_a_link(tools, levels):
    claims = 0
    for seed in range(40):
        x = np.random.default_rng(seed).standard_t(2, (60, 3))
        claims += "(η² = " in describe(tools, csv_text(x, "xyz", levels, "group"))["summary"]
    assert claims <= 4


@pytest.mark.parametrize(
    ("components", "caution"),
    [
        ([1, 2, 3], None),
        ([1, 2], "takes only some of PC2 and PC3"),
        ([1, 2, 3, 4], "includes the unstable PC4"),
    ],
)
def test_a_rotation_is_qualified_by_the_axes_that_it_takes(tools, components, caution):
    table = csv_text(with_spectrum(400, 10, [40, 10, 9.9, *[1] * 7])[0], "abcdefghij")
    summary = describe(tools, table, rotation="varimax", components=components)["summary"]
    assert f"with {sum([40, 10, 9.9, 1][: len(components)]) / 66.9:.1%} of the total variance" in summary
    assert caution in summary if caution else "The rotation" not in summary


def test_every_share_in_a_summary_is_of_the_components_that_it_names(tools):
    fit = tools.fit(data=with_spectrum(300, 8, [50, 30, 11, 2, 1.9, 1.8, 1.7, 1.6])[0].tolist())
    model = {"model_id": fit["model_id"]}
    assert fit["summary"].startswith(
        "PC1 explains 50.0% and PC2 30.0% of the total variance of 8 unscaled columns over 300 rows; the 5 kept "
        "components explain 94.9%."
    )
    assert "advise 3 components to summarise the table, with 91.0% of" in tools.diagnose(**model)["summary"]
    assert "300 rows with 2 components, which explain 80.0% of" in tools.transform(**model, n_components=2)["summary"]
    assert "PC4 2.0% and PC5 1.9% of the total variance; the 5 kept explain 94.9%" in tools.plot(**model).text


def test_a_dominant_column_is_given_its_true_share_and_the_standardised_view(tools):
    x = planted(80, 4, [3]) * [10, 1, 1, 1]
    share, first = x[:, 0].var() / x.var(axis=0).sum(), reference(x, "standard")[0][0] / 4
    claim = f"this column holds {share:.1%} of all the variance; standardised, PC1 explains {first:.1%}"
    assert claim in tools.fit(data=x.tolist())["summary"]


def test_a_rotation_is_summarised_and_tested_as_rotated_and_given_whole(tools):
    rng, names = np.random.default_rng(0), [f"{scale}{item}" for scale in "ABCDE" for item in range(1, 6)]
    traits, women = rng.standard_normal((600, 5)), np.arange(600) % 2
    traits[:, 2] += women
    x = np.repeat(traits + 0.5 * rng.standard_normal((600, 1)), 5, axis=1) + rng.standard_normal((600, 25))
    table = csv_text(x, names, np.array(["m", "f"])[women].tolist(), "sex")
    found = describe(tools, table, {"scale": "standard"}, rotation="varimax")
    rotation = found["rotation"]
    pattern = np.array([item["loading"] for item in rotation["loadings"]])
    listed = [item["name"] for item in rotation["loadings"]]
    assert sorted(listed) == names
    assert all(len({name[0] for name in listed[start : start + 5]}) == 1 for start in range(0, 25, 5))
    assert [item["communality"] for item in rotation["loadings"]] == pytest.approx((pattern**2).sum(axis=1), abs=1e-5)
    scales = [set(re.findall(r"([A-E])\d", sentence.split(")")[1])) for sentence in rotation["sentences"]]
    assert sorted(map(tuple, scales)) == [(scale,) for scale in "ABCDE"]
    assert all(sentence in found["summary"] for sentence in rotation["sentences"])
    axis = scales.index({"C"})
    assert re.search(rf"'sex' differ on RC{axis + 1} .*with 'f' high", found["summary"])
    assert np.abs(rotation["categories"][0]["v_test"]).argmax() == axis


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_diabetes, datasets.load_breast_cancer])
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_the_reason_for_the_advice_gives_the_counts_of_the_rules(tools, load, scale):
    advice = tools.diagnose(model_id=tools.fit(data=load().data.tolist(), scale=scale)["model_id"])["retention"]
    words = {"parallel": "analysis", "cross_validation": "cross-validation", "gavish_donoho": "threshold"}
    counts = {words[rule]: count for rule, count in advice["rules"].items() if rule in words}
    assert {rule: int(count) for rule, count in re.findall(r"(\S+) finds (\d+)", advice["reason"])} == counts
    assert advice["recommended"] in counts.values()


def test_a_rule_that_keeps_nearly_everything_does_not_vote(tools):
    """On questionnaire items, whose noise differs, cross-validation never stops."""
    rng = np.random.default_rng(0)
    shared = np.repeat(rng.standard_normal((3000, 5)), 5, axis=1) @ (np.eye(25) + 0.1 * rng.standard_normal((25, 25)))
    x = shared + rng.standard_normal((3000, 25)) @ (np.eye(25) + 0.1 * rng.standard_normal((25, 25)))
    advice = tools.diagnose(model_id=tools.fit(data=x.tolist(), scale="standard")["model_id"])["retention"]
    assert (advice["recommended"] <= 6, "cross_validation" in advice["rules"]) == (True, False)
    assert "cross_validation is left out" in advice["note"]


def test_a_name_with_a_full_stop_stays_whole(tools):
    table = csv_text(planted(50, 3, []) * [100, 1, 1], ["Temp. Max", "b", "c"])
    fit = tools.fit(text=table)
    for result in fit, tools.describe(model_id=fit["model_id"]), tools.diagnose(model_id=fit["model_id"]):
        assert re.match(
            r"The units or sheer spread of 'Temp\. Max' decide PC1: .*standardised, PC1 explains", result["summary"]
        )
