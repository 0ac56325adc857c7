"""A stored model opens, whole, in every later release; and one from a later release is not called damaged."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pca_server.files.folders import Folders
from pca_server.store import schema
from pca_server.store.store import Store
from tests.clients import FIXTURES, Tools, warning
from tests.fixtures.models.record import FITS, MADE_UNDER, fit_arguments, questions, write_tables
from tests.tables import CITIES, CITY_NAMES, reference

FORMAT_1 = FIXTURES / "models" / "format_1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())


def rewrite(source, target, change):
    """`change` is given the text of each JSON member."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content.decode()) if name.endswith(".json") else content)


def member(path, name):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(name))


def released(tools, kind):
    """Puts the model and its table where this server finds them, as if it had been made there."""
    source, own = FORMAT_1 / f"{kind}.pca", tools.folder.as_posix()
    model_id = member(source, "heading.json")["model_id"]
    tools.store.mkdir(exist_ok=True)
    rewrite(source, tools.store / f"{model_id}.pca", lambda text: text.replace(MADE_UNDER.as_posix(), own))
    write_tables(tools.folder)
    for file in member(source, "model.json")["origin"]["files"]:
        os.utime(tools.folder / Path(file["path"]).name, ns=(file["modified_ns"],) * 2)
    return {"model_id": model_id}


def assert_answers(found, expected):
    for field, value in expected.items():
        if field == "row_names" or value is None:
            assert found.get(field) == value
        else:
            assert_allclose(found[field], value, rtol=2e-5, atol=1e-9, err_msg=field)


def without_remarks(node):
    """Versions of pydantic differ in whether they give these for a dataclass."""
    if not isinstance(node, dict):
        return node
    remarks = ("description", "additionalProperties")
    return {key: without_remarks(value) for key, value in node.items() if key not in remarks}


def test_the_schema_of_the_current_format_is_pinned():
    """A change here needs a new format and a migration, unless this format is still unreleased."""
    kinds = [kind for kind in vars(schema).values() if isinstance(kind, type) and issubclass(kind, schema.Stored)]
    current = {
        "heading.json": without_remarks(schema.Heading.model_json_schema()),
        "model.json": without_remarks(schema.Model.model_json_schema()),
        "arrays": {kind.__name__: list(kind.arrays) for kind in kinds if kind.arrays},
    }
    path = FIXTURES / "models" / f"schema_{schema.FORMAT}.json"
    if os.environ.get("UPDATE_MODEL_SCHEMA"):
        path.write_text(json.dumps(current, indent=1) + "\n")
    assert current == json.loads(path.read_text())


@pytest.mark.parametrize("kind", [kind for kind in FITS if kind != "max"])
def test_a_released_model_gives_the_answers_that_it_gave(tools, kind):
    model = released(tools, kind)
    before = (tools.store / f"{model['model_id']}.pca").read_bytes()
    for question, answer in zip(questions(kind), ANSWERS[kind], strict=True):
        assert_answers(tools.transform(**model, **question), answer)
    assert [listed["name"] for listed in tools.models()["models"]] == [kind]

    fresh = tools.fit(**fit_arguments(kind))
    verdict = tools.diagnose(**model)["verdict"]
    assert verdict == tools.describe(**model)["verdict"] == fresh["verdict"]
    assert (verdict[0]["status"] == "unjudged") == (kind == "unconverged")
    assert (tools.store / f"{model['model_id']}.pca").read_bytes() == before


def test_a_released_model_gets_other_limits_from_its_rows(tools):
    old, question = released(tools, "dropped"), {**questions("dropped")[0], "confidence": 0.99}
    fresh = tools.transform(model_id=tools.fit(**fit_arguments("dropped"))["model_id"], **question)
    assert tools.transform(**old, **question)["q_limit"] == fresh["q_limit"] > ANSWERS["dropped"][0]["q_limit"]


@pytest.mark.parametrize("kind", FITS)
def test_a_model_stored_now_gives_what_was_fitted_after_a_restart(tools, kind):
    write_tables(tools.folder)
    fit = tools.fit(**fit_arguments(kind))
    restarted, model = Tools(tools.folder), {"model_id": fit["model_id"]}
    assert restarted.describe(**model)["verdict"] == fit["verdict"]
    if kind == "max":
        assert restarted.transform(**model)["row_names"][-1] == "Max"
        return
    for question, answer in zip(questions(kind), ANSWERS[kind], strict=True):
        assert_answers(restarted.transform(**model, **question), answer)


def test_a_released_model_keeps_its_warnings(tools):
    (stored,) = [
        each
        for each in member(FORMAT_1 / "unconverged.pca", "model.json")["warnings"]
        if each["code"] == "not_converged"
    ]
    assert warning(tools.describe(**released(tools, "unconverged")), "not_converged")["message"] == stored["message"]


def test_a_released_model_of_pasted_numbers_opens_on_a_server_without_folders(tools):
    tools.store.mkdir()
    (file,) = FORMAT_1.glob("pca_*.pca")
    shutil.copy(file, tools.store)
    object.__setattr__(tools.workspace, "store", Store(tools.store, Folders(())))
    model, (values, _, scores) = {"model_id": file.stem}, reference(CITIES, "standard")
    found = tools.transform(**model)
    assert (found["row_names"], tools.models()["models"][0]["name"]) == (CITY_NAMES, "six cities")
    assert_allclose(found["scores"], scores[:, :2], rtol=1e-5)
    assert_allclose(tools.diagnose(**model)["spectrum"]["eigenvalues"], values)


def test_a_file_that_is_now_read_otherwise_is_never_mixed_with_its_old_reading(tools):
    """The release took the row named Max for a total."""
    model = released(tools, "max")
    for tool in "transform", "diagnose", "describe", "plot":
        assert "60 rows for 59" in tools.refusal("source_changed", tool, **model)
    assert_answers(tools.transform(**model, **questions("max")[0]), ANSWERS["max"][0])
    assert "unjudged" in tools.plot(**model, kind="loadings").text


def test_an_old_reading_with_other_values_is_noticed(tools):
    """As if an earlier reader had taken a word for missing, or a comma for a point."""
    model = released(tools, "pasted")
    path = tools.store / f"{model['model_id']}.pca"
    cell = FITS["pasted"]["text"].split("\n")[5].split(",")[2]
    rewrite(path, path, lambda text: text.replace(f",{cell},", f",{float(cell) + 0.01},", 1))
    assert "other values" in tools.refusal("source_changed", "describe", **model)


def test_a_released_models_verdict_is_made_once_and_deleted_with_it(tools):
    model = released(tools, "weighted")
    (tools.folder / "table.csv").rename(tools.folder / "away.csv")
    assert "unjudged" in tools.plot(**model, kind="loadings").text
    (tools.folder / "away.csv").rename(tools.folder / "table.csv")
    judged = tools.plot(**model, kind="loadings").text
    (tools.folder / "table.csv").unlink()
    assert ("clear" in judged, Tools(tools.folder).plot(**model, kind="loadings").text) == (True, judged)
    tools.delete(model_ids=[model["model_id"]])
    assert list(tools.store.iterdir()) == []


def test_a_large_file_that_format_1_only_sampled_must_keep_its_time(tools):
    model = released(tools, "large")
    os.utime(tools.folder / "large.csv")
    tools.refusal("source_changed", "transform", **model)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"format": 2', '"format": 3, "unheard_of": true'),
        ('"made_by"', '"column_weights": [1, 2], "made_by"'),
        ('"kind": "logarithm"', '"kind": "unheard_of"'),
        ('"preprocess": "log"', '"preprocess": "unheard_of"'),
    ],
)
def test_a_model_from_a_newer_release_is_refused_but_not_called_damaged(tools, old, new):
    model_id = tools.fit(data=np.exp(CITIES / 10).tolist(), preprocess="log")["model_id"]
    path = tools.store / f"{model_id}.pca"
    rewrite(path, path, lambda text: text.replace(old, new))
    message = tools.refusal("model_corrupt", "transform", model_id=model_id)
    assert ("newer pca-mcp" in message, "damaged" in message, "pca_delete" in message) == (True, False, False)
