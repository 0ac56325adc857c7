"""Gemini CLI drives the server over stdio, and each check reads what its model would receive.

Run `npm install --omit=optional` in this folder with Node 24, then `uv run python -m tests.hosts.gemini`. It needs
Linux, and the right to make a network namespace.
"""

import asyncio
import base64
import sys
import tempfile
import traceback
from pathlib import Path

import numpy as np
from mcp import Client, StdioServerParameters

from tests.hosts.gemini_api import MODEL_ID, PREFIX, ScriptedModel, serving
from tests.hosts.gemini_cli import run_gemini
from tests.hosts.isolation import restart_with_only_loopback
from tests.tables import csv_text, planted

# No --allow: the folders must come from the host.
SERVER = [sys.executable, "-m", "pca_server"]
COLUMNS = ["height", "width", "depth", "mass", "age"]
# They differ, so that figures show which file was read.
TABLE, INCLUDED_TABLE = planted(60, 5, [9, 4]), planted(40, 5, [6, 5], seed=1)
ROWS = [[1, 2], [2, 1], [3, 5], [4, 3], [6, 7]]


def script(included, outside):
    return {
        "fit": ("pca_fit", {"path": "table.csv", "n_components": 2}),
        "diagnose": ("pca_diagnose", {"model_id": MODEL_ID}),
        "describe": ("pca_describe", {"model_id": MODEL_ID}),
        "plot": ("pca_plot", {"model_id": MODEL_ID}),
        # It fits the schema, or the host would refuse it without asking the server.
        "misspelt": ("pca_fit", {"path": "table.csv", "columns": ["heigth", "width"]}),
        "wait": ("pca_fit", {"data": ROWS, "wait_for_previous": True}),
        "null": ("pca_fit", {"data": [*ROWS, [9, None]], "missing": "drop"}),
        "included": ("pca_fit", {"path": str(included / "table.csv"), "n_components": 2}),
        "outside": ("pca_fit", {"path": str(outside / "table.csv")}),
    }


def fractions(table):
    """Of the first two components, by NumPy alone."""
    squares = np.linalg.svd(table - np.mean(table, axis=0), compute_uv=False) ** 2
    return squares[:2] / squares.sum()


def assert_fractions(received, table):
    np.testing.assert_allclose(received, fractions(table), rtol=1e-9)


async def offered():
    """The instructions and tools as the server itself gives them, so that no wording is repeated here."""
    with tempfile.TemporaryDirectory() as home:
        server = StdioServerParameters(command=SERVER[0], args=SERVER[1:], cwd=home, env={"HOME": home})
        async with Client(server, mode="legacy") as client:
            return client.instructions, (await client.list_tools()).tools


def the_instructions_and_every_tool_arrive(model):
    instructions, tools = asyncio.run(offered())
    assert instructions and instructions in model.opening_text()
    assert {tool.name for tool in tools} >= {name for name, _ in model.script.values()}
    for tool in tools:
        declared = model.declarations()[PREFIX + tool.name]
        assert declared["description"] == tool.description, tool.name
        # Only the names are compared, because the host adds an argument and rewrites a list of types as `nullable`.
        assert set(tool.input_schema["properties"]) <= set(declared["parametersJsonSchema"]["properties"]), tool.name


def a_fit_equals_the_svd(model):
    fit = model.reply_to("fit").result()
    assert_fractions(fit["explained_variance_ratio"], TABLE)
    assert f"{fractions(TABLE)[0]:.1%}" in fit["summary"], fit["summary"]


def a_diagnosis_finds_the_planted_components(model):
    diagnosis = model.reply_to("diagnose").result()
    assert diagnosis["retention"]["recommended"] == 2, diagnosis["retention"]
    assert diagnosis["summary"]


def a_description_covers_each_axis_and_column(model):
    description = model.reply_to("describe").result()
    assert_fractions([axis["explained_variance_ratio"] for axis in description["axes"]], TABLE)
    assert {variable["name"] for variable in description["variables"]} == set(COLUMNS)
    assert description["summary"]


def a_plot_is_an_image_with_text(model):
    reply = model.reply_to("plot")
    assert [image["mimeType"] for image in reply.images] == ["image/png"], reply.text
    png = base64.b64decode(reply.images[0]["data"])
    assert png.startswith(b"\x89PNG") and b"IEND" in png[-12:]
    assert f"{fractions(TABLE)[0]:.1%}" in reply.text, reply.text


def a_failure_has_its_code_and_remedy(model):
    reply = model.reply_to("misspelt")
    # The host repeats the arguments in its error. The right spelling can only be the server's.
    assert reply.failed and "invalid_argument: " in reply.text and "height" in reply.text, reply.text


def wait_for_previous_is_accepted(model):
    assert_fractions(model.reply_to("wait").result()["explained_variance_ratio"], ROWS)


def a_null_cell_passes_the_hosts_validation(model):
    fit = model.reply_to("null").result()
    assert (fit["input"]["rows_read"], fit["n_rows"]) == (len(ROWS) + 1, len(ROWS))
    assert_fractions(fit["explained_variance_ratio"], ROWS)


def an_included_folder_is_read(model):
    assert_fractions(model.reply_to("included").result()["explained_variance_ratio"], INCLUDED_TABLE)


def the_folder_beside_it_is_not(model):
    reply = model.reply_to("outside")
    assert reply.failed and "path_not_allowed: " in reply.text, reply.text


CHECKS = [
    the_instructions_and_every_tool_arrive,
    a_fit_equals_the_svd,
    a_diagnosis_finds_the_planted_components,
    a_description_covers_each_axis_and_column,
    a_plot_is_an_image_with_text,
    a_failure_has_its_code_and_remedy,
    wait_for_previous_is_accepted,
    a_null_cell_passes_the_hosts_validation,
    an_included_folder_is_read,
    the_folder_beside_it_is_not,
]


def converse(scratch):
    """One conversation serves every check, because starting the host takes most of the time."""
    home, start, included, outside = (scratch / name for name in ["home", "start", "more data", "outside"])
    home.mkdir()
    for folder, table in (start, TABLE), (included, INCLUDED_TABLE), (outside, TABLE):
        folder.mkdir()
        (folder / "table.csv").write_text(csv_text(table, COLUMNS))
    model = ScriptedModel(script(included, outside))
    with serving(model) as api:
        printed = run_gemini(SERVER, api, home, start, included)
    if len(model.requests) != len(model.script) + 1:
        sys.exit(f"Gemini CLI made {len(model.requests)} requests for {len(model.script)} steps:\n{printed}")
    return model


def passes(check, model):
    name = f"Gemini CLI: {check.__name__.replace('_', ' ')}"
    try:
        check(model)
    except Exception:
        print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
        return False
    print(f"ok     {name}", flush=True)
    return True


if __name__ == "__main__":
    restart_with_only_loopback()
    with tempfile.TemporaryDirectory() as scratch:
        model = converse(Path(scratch).resolve())
    failures = [check for check in CHECKS if not passes(check, model)]
    sys.exit(1 if failures else 0)
