"""Each recipe of the manual, run as it is printed, finds what was planted."""

import json
import re

import numpy as np
import polars as pl
import pytest

from tests.clients import ROOT

PAGE = (ROOT / "docs" / "recipes.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?^```calls\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def follow(tools):
    def follow(title, **tables):
        for name, columns in tables.items():
            pl.DataFrame(columns).write_csv(tools.folder / f"{name}.csv")
        replies, models = [], ["", ""]
        for line in RECIPES[title].splitlines():
            tool, arguments = line.replace("MODEL", models[-1]).replace("EARLIER", models[-2]).split(" ", 1)
            replies.append(tools.call(tool.removeprefix("pca_"), **json.loads(arguments)))
            models += [replies[-1]["model_id"]] if tool == "pca_fit" else []
        return replies

    return follow


def named(prefix, table):
    return {f"{prefix}{j + 1}": column for j, column in enumerate(table.T)}


def test_every_recipe_has_a_test():
    assert len(RECIPES) == sum(name.startswith("test_") for name in globals()) - 1


def test_groups_differ_in_shape(follow, rng, folder):
    species = np.arange(200) % 2
    sizes = 20 + 4 * rng.normal(size=(200, 1)) + np.outer(species, [2, -2, 2, -2]) + rng.normal(0, 0.4, (200, 4))
    animals = {"species": np.array(["red", "grey"])[species], "sex": ["M"] * 120 + ["F"] * 80, **named("part", sizes)}
    fit, described, _ = follow("Do groups differ?", animals=animals)
    assert fit["n_rows"] == 120
    assert np.argmax(described["categories"][0]["eta2"]) == 1
    assert (folder / "animals.html").exists()


def test_two_factors(follow, rng, folder):
    answers = np.repeat(rng.normal(size=(300, 2)), 4, axis=1) + rng.normal(0, 0.6, (300, 8))
    items = {"age": rng.integers(18, 80, 300), **named("q", np.clip(np.round(answers + 3), 1, 5))}
    _, diagnosed, described, _ = follow("Factors of a questionnaire", items=items)
    assert diagnosed["retention"]["recommended"] == 2
    scales = sorted(sorted(scale["items"]) for scale in described["rotation"]["scales"])
    assert scales == [["q1", "q2", "q3", "q4"], ["q5", "q6", "q7", "q8"]]
    assert pl.read_excel(folder / "factors.xlsx")["age"].to_list() == items["age"].tolist()


def test_three_segments(follow, rng, folder):
    segment = np.arange(300) % 3
    chosen = np.where(rng.random((300, 12)) < 0.9, segment[:, None], rng.integers(3, size=(300, 12)))
    follow("Segments from categories", answers=named("choice", np.array(["tea", "milk", "juice"])[chosen]))
    assert len(set(zip(segment, pl.read_csv(folder / "segments.csv")["cluster"], strict=True))) == 3


def test_an_index_rises_with_wealth(follow, rng, folder):
    wealth = rng.normal(size=400)
    owns = (wealth[:, None] + rng.normal(0, 0.6, (400, 8)) > np.linspace(-1, 1, 8)).astype(int)
    homes = {"home_id": np.arange(400) + 1001, "weight": rng.uniform(1, 2, 400), "fridge": owns[:, 0]}
    follow("An index in quintiles", homes=homes | named("lacks", 1 - owns[:, 1:]))
    saved = pl.read_csv(folder / "wealth.csv")
    assert np.corrcoef(wealth[saved["home_id"].to_numpy() - 1001], saved["PC1_quantile"])[0, 1] > 0.8


def test_kinds_of_shop_and_the_product_that_changed(follow, rng):
    year, shop, product = np.indices((2, 30, 8)).reshape(3, -1)
    kind = np.where((year == 1) & (product == 0), shop + 1, shop) % 3
    amount = np.exp(rng.normal(5, 1, 30)[shop] + 1.5 * (kind == product % 3) + rng.normal(0, 0.1, 480))
    sales = {"year": 2025 + year, "shop": [f"S{i}" for i in shop], "product": [f"P{j}" for j in product]}
    _, clustered, _, compared = follow("A long table, one year against another", sales=sales | {"amount": amount})
    assert [cluster["size"] for cluster in clustered["clusters"]] == [10, 10, 10]
    assert re.search(r"P\d", compared["summary"].replace("PC", ""))[0] == "P0"


def test_treatment_leads_and_depth_does_not(follow, rng):
    treated, names = np.arange(12) % 2, [f"sample{j + 1}" for j in range(12)]
    rates = rng.lognormal(4, 1, (400, 1)) * np.exp(np.outer(rng.normal(size=400) * (np.arange(400) < 60), treated))
    counts = {"gene": [f"G{i}" for i in range(400)], **named("sample", rng.poisson(rates * rng.uniform(1, 8, 12)))}
    samples = {"sample": names, "arm": np.array(["control", "treated"])[treated]}
    _, described = follow("Sequencing counts with a sample sheet", counts=counts, samples=samples)
    assert described["categories"][0]["eta2"][0] > 0.95


def test_one_market_drives_the_returns(follow, rng):
    returns = 0.01 * (rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 4)))
    (fit,) = follow("Prices", prices=named("stock", 100 * np.exp(returns.cumsum(axis=0))))
    # Four columns that correlate by a half have a first eigenvalue of 2.5.
    assert fit["explained_variance_ratio"][0] == pytest.approx(2.5 / 4, abs=0.03)


def test_a_fault_is_dated_and_placed(follow, rng, folder):
    readings = np.repeat(rng.normal(size=(600, 2)), 4, axis=1) + rng.normal(0, 0.3, (600, 8))
    readings[500:, 2] += 3
    normal, today = named("sensor", readings[:400]), named("sensor", readings[400:])
    _, checked, _, _ = follow("Faults and drift", normal=normal, today=today)
    assert 101 <= checked["first_alarm"]["row"] <= 105
    assert checked["first_alarm"]["columns"][0] == "sensor3"
    assert (folder / "projection.npz").exists()


def test_an_outlier_shows_once_the_skew_is_gone(follow, rng):
    logs = rng.normal(size=(150, 1)) + rng.normal(0, 0.4, (150, 5))
    logs[7] = [3, -3, 3, -3, 3]
    towns = {"name": [f"town {i}" for i in range(150)], "people": np.exp(8 + logs[:, 0]), "income": np.exp(logs[:, 1])}
    inspected, _, diagnosed, fit = follow("Skewed columns and outliers", towns=towns | named("rate", logs[:, 2:]))
    assert [column["name"] for column in inspected["columns"] if column.get("skew", 0) > 2] == ["people", "income"]
    assert diagnosed["outliers"]["rows"][0]["name"] == "town 7"
    assert fit["n_rows"] == 149
