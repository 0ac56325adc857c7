"""Every kind of figure, on ordinary and awkward models."""

import re
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest

from pca_schemas.plot import PlotKind
from pca_server.plots.frame import Frame, Labeller
from tests.tables import AWKWARD_NAMES, CITIES, awkward_table, csv_text, planted, with_spectrum

MODELS = {
    "cities": lambda: {"data": CITIES.tolist(), "scale": "standard"},
    "one component": lambda: {"data": CITIES.tolist(), "n_components": 1},
    "spectra": lambda: {"text": csv_text(np.cumsum(planted(15, 300, []), axis=1), map(str, range(900, 300, -2)))},
    "awkward names": lambda: {"text": awkward_table()},
}


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter() if element.text]


@pytest.mark.parametrize("model", MODELS)
def test_every_kind_gives_a_small_png_and_a_reading(tools, model):
    model_id = tools.fit(**MODELS[model]())["model_id"]
    for kind in get_args(PlotKind):
        picture = tools.plot(model_id=model_id, kind=kind)
        assert picture.png.startswith(b"\x89PNG")
        assert len(picture.png) < 500_000
        assert "%" in picture.text


def test_axes_carry_the_fractions_and_the_verdict_is_said(tools, folder):
    tools.plot(model_id=tools.fit(**MODELS["cities"]())["model_id"], kind="scores", output_path="cities.svg")
    assert {"PC1 (81.8% of total variance)", "PC2 (17.9% of total variance)"} <= set(texts(folder / "cities.svg"))
    model_id = tools.fit(data=with_spectrum(100, 3, [9, 9, 1])[0].tolist())["model_id"]
    tied = tools.plot(model_id=model_id, kind="circle", output_path="tied.svg")
    assert "PC1 and PC2 hold only together" in " ".join(texts(folder / "tied.svg"))
    assert "PC1 and PC2 hold only together" in tied.text


def test_names_stay_text_in_an_svg(tools, folder):
    tools.plot(model_id=tools.fit(text=awkward_table())["model_id"], kind="loadings", output_path="names.svg")
    assert set(AWKWARD_NAMES) <= {text.rstrip("\u200b") for text in texts(folder / "names.svg")}
    assert not re.search(r"<(script|img)", (folder / "names.svg").read_text("utf-8"))


def test_a_large_table_is_sampled_but_keeps_its_outlier(tools, folder):
    x = planted(60_000, 6, [5, 3])
    x[41_234] = 3 * x[np.abs(x).sum(axis=1).argmax()]
    np.save(folder / "t.npy", np.c_[x, np.arange(60_000) % 3])
    picture = tools.plot(
        model_id=tools.fit(path="t.npy", exclude=["x7"])["model_id"], kind="scores", color_by="x7", output_path="t.svg"
    )
    assert "41235" in texts(folder / "t.svg")
    assert "of 60,000 rows" in picture.text
    assert "Ellipses cover 95%" in " ".join(texts(folder / "t.svg"))
    assert len(picture.png) < 500_000


def test_fifty_categories_get_a_short_legend(tools, folder):
    table = csv_text(planted(500, 4, [4]), "abcd", [f"group {i % 50}" for i in range(500)], "group")
    tools.plot(model_id=tools.fit(text=table)["model_id"], kind="scores", color_by="group", output_path="t.svg")
    assert "other" in texts(folder / "t.svg")


def test_score_axes_share_one_scale():
    frame = Frame.equal_scales(np.array([-30.0, 90]), np.array([-1.0, 2]), 500, (200, 500), "", "")
    origin, unit = frame.pixels(np.array([0, 1]), np.array([0, 1]))
    assert unit[0] - origin[0] == pytest.approx(origin[1] - unit[1])


def test_labels_do_not_overlap():
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    frame = Frame((-4, 4), (-4, 4), 400, 400, "", "")
    placed = Labeller(frame, frame.pixels(x, y)).place(x, y, ["label 00"] * 60)[-1]["data"]["values"][0]
    centres = frame.pixels(np.array(placed["x"]), np.array(placed["y"])) + np.c_[placed["dx"], placed["dy"]]
    # Eight letters of 11-point Arial are 39 pixels wide.
    apart = (np.abs(centres[:, None] - centres) >= [39, 11]).any(axis=2)
    assert len(centres) > 25
    assert (apart | np.eye(len(centres), dtype=bool)).all()
