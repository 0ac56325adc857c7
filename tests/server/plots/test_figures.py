"""Every kind of figure, on ordinary and awkward models."""

import io
import re
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pca_schemas.plot import PlotKind
from pca_server.tables.cells.level_order import in_order
from tests.drawings import drawn
from tests.tables import AWKWARD_NAMES, CITIES, awkward_table, csv_text, planted, with_spectrum

X = planted(80, 6, [5, 3])
DAYS = pd.date_range("2021-01-01", periods=80).strftime("%d/%m/%Y").tolist()
SPECTRA = csv_text(np.cumsum(planted(15, 300, []), axis=1), map(str, range(900, 300, -2)))
ANSWERS = pd.DataFrame(np.where(X > 0, "yes", "no")).add_prefix("q")
MODELS = {
    "one component": {"data": CITIES.tolist(), "n_components": 1},
    "spectra": {"text": SPECTRA},
    "awkward names": {"text": awkward_table()},
    "mixed": {"text": ANSWERS.assign(a=X[:, 0], b=X[:, 1]).to_csv(index=False), "method": "famd"},
}


@pytest.mark.parametrize("model", MODELS)
def test_every_kind_is_drawn_with_legible_text_and_a_reading(tools, model):
    model_id = tools.fit(**MODELS[model])["model_id"]
    for kind in get_args(PlotKind):
        drawing, text = drawn(tools, model_id, kind=kind)
        sizes = [float(each.get("font-size")[:-2]) for each in drawing.root.iterfind(".//{*}text")]
        assert (min(sizes), "%" in text, re.search("NaN|undefined|null", drawing.words)) == (11, True, None)


def test_a_crowded_picture_is_small_on_white_paper_and_names_its_data(tools, folder):
    table = pd.DataFrame(planted(3000, 25, [2, 2])).add_prefix("v").assign(g=np.arange(3000) % 7)
    table.to_csv(folder / "plants.csv", index=False)
    model_id = tools.fit(path="plants.csv", exclude=["g"], scale="standard", where="v1 < 99")["model_id"]
    png = tools.plot(model_id=model_id, color_by="g", output_path="t.svg").png
    image = Image.open(io.BytesIO(png)).convert("RGB")
    assert (len(png) < 180_000, image.width > 1200, image.getpixel((3, 3))) == (True, True, (255, 255, 255))
    svg = (folder / "t.svg").read_text("utf-8")
    assert "analysis: plants.csv" in svg
    assert ("3,000 rows where v1 &lt; 99; 25 columns, standardised." in svg, str(folder) in svg) == (True, False)


@pytest.mark.parametrize(
    ("fit", "panels"),
    [
        ({"data": X.tolist()}, "scree, correlation circle and scores"),
        ({"text": SPECTRA}, "scree, scores and loadings"),
        ({"text": csv_text(X, ["1 Mo", "6 Mo", "1 Yr", "2 Yr", "5 Yr", "10 Yr"])}, "scree, scores and loadings"),
        (
            {"text": csv_text(X.cumsum(0), "abcdef", DAYS, "day")},
            "scree, correlation circle and scores in order of time",
        ),
        ({"text": ANSWERS.to_csv(index=False), "method": "mca"}, "scree, map of the levels and scores"),
        ({"data": np.abs(X * 9).round().tolist(), "method": "ca"}, "scree, map of the columns and biplot"),
        ({"data": np.cov(X.T).tolist(), "input_kind": "covariance"}, "scree and correlation circle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_overview_picks_the_panels_that_suit_the_table(tools, fit, panels):
    assert tools.plot(model_id=tools.fit(**fit)["model_id"]).text.startswith(f"Overview: {panels} on PC1 and PC2.")


def test_the_circle_of_spectra_is_a_curve(tools):
    drawing, _ = drawn(tools, tools.fit(text=SPECTRA)["model_id"], kind="circle")
    assert (len(drawing.curves()[0]), np.abs(drawing.curves()[0][:, 1]).max() < 1.02) == (300, True)


def test_axes_carry_the_fractions_and_the_verdict_is_said(tools):
    words = drawn(tools, tools.fit(data=CITIES.tolist(), scale="standard")["model_id"], kind="scores")[0].words
    assert ("PC1 (81.8% of total variance)" in words, "PC2 (17.9% of total variance)" in words) == (True, True)
    drawing, text = drawn(
        tools, tools.fit(data=with_spectrum(100, 3, [9, 9, 1])[0].tolist())["model_id"], kind="circle"
    )
    assert ("PC1 and PC2 hold only together" in drawing.words, "PC1 and PC2 hold only together" in text) == (True, True)


def test_the_charts_of_the_columns_outlive_the_file(tools, folder):
    np.save(folder / "x.npy", X)
    model_id = tools.fit(path="x.npy")["model_id"]
    (folder / "x.npy").unlink()
    assert all("PC1" in tools.plot(model_id=model_id, kind=kind).text for kind in ("scree", "circle", "loadings"))
    assert tools.plot(model_id=model_id, kind="circle", output_path="circle.html")
    tools.refusal("source_changed", "plot", model_id=model_id, kind="scores")


def test_names_stay_text_in_an_svg(tools, folder):
    drawing, _ = drawn(tools, tools.fit(text=awkward_table())["model_id"], kind="loadings")
    assert set(AWKWARD_NAMES) <= set(drawing.names())
    assert not re.search(r"<(script|img)", (folder / "chart.svg").read_text("utf-8"))


def test_named_rows_all_get_labels_that_do_not_overlap_and_numbered_ones_none(tools):
    x = np.random.default_rng(0).standard_normal((2000, 3)) * [3, 2.5, 1]
    named = tools.fit(text=csv_text(x[:41], "abc", [f"n{row:04}" for row in range(41)]))["model_id"]
    boxes = drawn(tools, named, kind="scores")[0].label_boxes()
    apart = (np.abs(boxes[:, None, :2] - boxes[:, :2]) >= [2 * boxes[0, 2], 11]).any(axis=2)
    assert (len(boxes), (apart | np.eye(41, dtype=bool)).all()) == (41, True)
    assert drawn(tools, tools.fit(data=x.tolist())["model_id"], kind="scores")[0].names() == []
    x[1234] = [40, 30, 0]
    assert drawn(tools, tools.fit(data=x.tolist())["model_id"], kind="scores")[0].names() == ["1235"]


def test_dates_are_a_gradient_and_bands_keep_their_order(tools):
    bands = ["[5,15]", "(15,25]", "(25,100]", "(100,Inf]"]
    table = pd.DataFrame(X).add_prefix("v").assign(day=DAYS, age=bands * 20).to_csv(index=False)
    model_id = tools.fit(text=table)["model_id"]
    drawing, text = drawn(tools, model_id, kind="scores", color_by="day")
    green = [int(re.findall(r"\d+", colour)[1]) for colour in drawing.colours()]
    assert (green[:60] == sorted(green[:60]), "2021-03-21" in drawing.words, "groups" in text) == (True, True, False)
    assert list(drawn(tools, model_id, kind="scores", color_by="age")[0].legend()) == [f"{band} (20)" for band in bands]


@pytest.mark.parametrize(
    ("levels", "are_steps"),
    [
        (["<18", "18-24", "25-100", "100+"], True),
        (["Under $5,000", "$5,000 to $19,999", "$20,000 to $99,999", "$100,000 or more"], True),
        (["(-10.5, -2]", "(-2, 0]", "(0, 2]", "(10, 100]"], True),
        (["[0,100]", "(100,250]", "(250,1e+03]", "(1e+03,5e+03]"], True),
        (["Jan", "Feb", "Apr", "Dec"], True),
        (["low", "medium", "high"], True),
        (["Strongly disagree", "Disagree", "Neutral", "Agree", "Don't know"], True),
        (["-2", "-1", "2", "10"], False),
        (["apple", "Site2", "site10"], False),
    ],
)
def test_levels_come_in_the_order_that_people_give_them(levels, are_steps):
    assert in_order(sorted(levels, reverse=True)) == (levels, are_steps)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ({"data": X.tolist()}, "kind='control'"),
        ({"color_by": "x1", "clusters": 2}, "not both"),
        ({"kind": "scree", "clusters": 2}, "kind='scores'"),
        ({"kind": "circle", "label_rows": ["1"]}, "kind='scores'"),
        ({"label_rows": ["nobody"]}, "no row is called that"),
        ({"label_rows": ["1"]}, "left out for its gaps"),
        ({"components": [1, 2, 3]}, "one plane"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_remedy(tools, arguments, remedy):
    model_id = tools.fit(data=[[None, *X[0, 1:]], *X[1:].tolist()])["model_id"]
    assert remedy in tools.refusal("invalid_argument", "plot", model_id=model_id, **arguments)
