"""Seeded fuzzing: whatever comes in, the answer is a valid result or an error from the catalogue."""

import io
import os
import random
from collections import Counter
from typing import get_args

import numpy as np
import polars as pl
import pytest

from pca_core.errors import ErrorCode
from pca_core.options import Preprocess
from pca_server.tools.catalogue import TOOLS
from pca_server.tools.dispatch import ToolError
from tests.clients import FIXTURES, thorough
from tests.tables import csv_text, planted

ROUNDS = int(os.environ.get("PCA_FUZZ_ROUNDS", "120"))
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1,
    2,
    10**18,
    0.5,
    float("nan"),
    "",
    "a",
    "\ud800",
    "../x",
    [],
    [0],
    [1, 1],
    ["a"],
    [[]],
    {},
    {"sheet": 1},
]
CELLS = [0, 1, -1, 2, 0.5, None, None, 1e308, -1e308, 1e-320, 1e160, -999, float("inf")]
TOKENS = [
    *b',;\t|"\n\r .#-%(\0\xff',
    *(text.encode() for text in ("1", "2,5", "1.234", "NA", "id", "Total", "é", "\n\n", "1e999", "[", "{", "sep=;")),
]
CHOICES = {
    "n_components": [1, 2, 9],
    "variance_target": [1e-9, 0.9, 1],
    "scale": ["standard", "pareto"],
    "ddof": [0],
    "missing": ["drop", "impute", "error"],
    "preprocess": list(get_args(Preprocess)),
    "log_columns": [["x1"], ["*"]],
    "positive": [["x2"], ["x1", "kind"]],
    "confidence": [0.5, 0.999999],
    "quantiles": [2, 7],
    "keep_columns": [["x1"], ["*"]],
    "top_variable": [1, 2],
    "solver": ["svd", "iterative"],
    "max_iterations": [1, 3],
    "input_kind": ["covariance"],
    "sample_size": [2, 50],
    "transpose": [True],
    "weight_column": ["x1"],
    "label_column": ["x2"],
    "exclude": [["x1"]],
    "columns": [["x2"], ["x2", "x1"], [], ["*"], ["x*", "kind"]],
    "mode": ["whiten", "reconstruct", "inverse"],
    "centered": [True],
    "offset": [1, 10**9],
    "limit": [1, 10**9],
    "rotation": ["varimax", "oblimin", "promax"],
    "method": ["mca", "famd", "ca"],
    "n_clusters": [2, 5],
    "components": [[1], [2, 1]],
    "rows": [["1"], [], ["*"], ["1", "2", "a", "b"], ["2", "1", "3"]],
    "exclude_rows": [["1"], ["*"], ["a"], ["2*"]],
    "where": ["x1 > 1", "x2 IS NOT NULL", "x1", "name <> 'a'", "x1 > x2 OR x3 = '1'", "kind = 'p'"],
    "pivot": [
        {"rows": ["x1"], "columns": "x2", "values": "x3"},
        {"rows": ["x1"], "columns": "x2", "aggregate": "count"},
        {"rows": ["name", "x1"], "columns": "x3", "values": "x2", "aggregate": "mean"},
    ],
    "annotations": ["about.csv", "table"],
    "color_by": ["x1", "x3"],
    "seed": [7],
    "kind": ["scree", "scores", "circle", "biplot", "loadings", "outliers", "time", "control"],
    "clusters": [2, 5],
    "cluster_components": [[1], [2, 1]],
    "label_rows": [["1"], ["*"], []],
    "overwrite": [True],
    "output_path": ["o.csv", "o.xlsx", "o.parquet", "o.npy", "o.npz", "o.svg", "o.html"],
    "read": [
        {"header_row": 0},
        {"header_row": 2},
        {"decimal": ","},
        {"missing_values": ["1"]},
        {"delimiter": " "},
        {"encoding": "hex"},
        {"last_row": 4},
        {"levels": ["a", "b", "1"]},
        {"brackets": "plain"},
    ],
}


CONDITION_WORDS = [
    *("x1", "x2", "name", "kind", "day", "1", "-2.5", "'a'", "'2020-01-05'", "NULL", "TRUE"),
    *"=<+/%(()),~'\"",
    *("<>", "||", "::", "AND", "OR", "NOT", "IS", "IN", "BETWEEN", "LIKE", "CASE", "WHEN", "THEN", "ELSE", "END"),
    *("CAST(", "AS", "INT", "DATE", "year(", "lower(", "round(", "coalesce(", "EXTRACT(", "FROM"),
]


@pytest.fixture(autouse=True)
def annotations(tools):
    tools.write(
        "about.csv", "n,name,kind,z\n" + "".join(f"{n + 1},{chr(97 + n)},{'pq'[n % 2]},{n % 3}.5\n" for n in range(25))
    )


def attempt(tools, tool, arguments):
    """None if the call is refused. Whatever fix its result offers must be accepted too."""
    try:
        result = tools.call(tool, **arguments)
    except ToolError as error:
        assert str(error).split(":")[0] in get_args(ErrorCode), (tool, arguments, error.__cause__)
        return None
    for notice in [] if tool == "plot" else result["warnings"]:
        try:
            if "fix" in notice:
                tools.call(tool, **{**arguments, **notice["fix"]})
        except ToolError as error:
            # Rows that a fix brings back may hold a cell that cannot be used.
            assert str(error).startswith(("out_of_range", "non_finite", "column_mismatch")), (arguments, notice, error)
    return result


def options_for(tool, rng, odd):
    fields = sorted(set(TOOLS[f"pca_{tool}"].arguments.model_fields) & set(CHOICES))
    chosen = rng.sample(fields, min(rng.randint(0, 3), len(fields)))
    return {name: rng.choice(ODD_VALUES if rng.random() < odd else CHOICES[name]) for name in chosen}


def follow_up(tools, fit, table, rng):
    """The tools that gave an answer."""
    answered = []
    if rng.random() < 0.3:
        attempt(tools, "inspect", {**table, **options_for("inspect", rng, 0.1)})
    for tool in ["transform", "transform", "diagnose", "describe", "cluster"] + ["plot"] * (rng.random() < 0.1):
        rows = table if tool == "transform" and rng.random() < 0.6 else {}
        if attempt(tools, tool, {"model_id": fit["model_id"], **rows, **options_for(tool, rng, 0.1)}):
            answered.append(tool)
    if rng.random() < 0.3 and (other := attempt(tools, "fit", {**table, **options_for("fit", rng, 0)})):
        attempt(tools, "compare", {"model_ids": [fit["model_id"], other["model_id"]]})
    return answered


@pytest.mark.parametrize("seed", [0, thorough(1)])
def test_arguments(tools, seed):
    rng, answered = random.Random(seed), Counter()
    for _ in range(ROUNDS):
        n, p, wild = rng.choice([1, 2, 3, 4, 9, 25, 40]), rng.choice([1, 2, 3, 4, 25]), rng.choice([0, 0, 0.05, 1])
        cells, size = rng.sample(CELLS, 3), rng.choice([1, 1, 1e-140, 1e140])
        data = [
            [rng.choice(cells) if rng.random() < wild else size * rng.lognormvariate(0, 1) for _ in range(p)]
            for _ in range(n)
        ]
        if not wild and size == 1 and rng.random() < 0.5:
            data = np.round(data).tolist()
        elif not wild and rng.random() < 0.3:
            data = np.cumsum(np.array(data) - size, axis=0).tolist()
        if fit := attempt(tools, "fit", {"data": data, **options_for("fit", rng, 0.1)}):
            answered.update(["fit", *follow_up(tools, fit, {"data": data}, rng)])
    # Refusing everything would be safe too, and useless.
    assert min(answered[tool] for tool in ("fit", "transform", "diagnose", "describe")) > ROUNDS / 6


def seed_files():
    x = np.round(planted(9, 3, [3]), 2)
    text, frame = csv_text(x, ["x1", "x2", "x3"], list("abcdefghi")), pl.DataFrame(x).with_columns(v=pl.lit([1.0, 2.0]))
    files = [
        text,
        text.replace(",", ";").replace(".", ","),
        text.replace(",", "  "),
        "x\n1\n2\n",
        frame.write_json(),
        frame.write_ndjson(),
    ]
    files.append("%%MatrixMarket matrix coordinate real general\n3 2 3\n1 1 1.5\n2 2 1\n3 1 -2\n")
    rows = text.splitlines()
    files.append(
        "@relation r\n@attribute name string\n"
        + "".join(f"@attribute x{j} real\n" for j in "123")
        + "@data\n"
        + "\n".join(rows[1:])
    )
    files.append("#1.2\n9\t2\n" + text.replace(",", "\t"))
    files.append("<table>" + "".join("<tr><td>" + row.replace(",", "<td>") for row in rows) + "</table>")
    files.append(text + "\nAnother\nu,v,w,y\nz,<1,(2),3 e\n")
    files = [content.encode() for content in files]
    files += [(FIXTURES / "exports" / name).read_bytes() for name in ("spss.sav", "stata.dta")]
    for write in frame.write_parquet, frame.write_ipc, frame.drop("v").write_excel, lambda file: np.save(file, x):
        write(buffer := io.BytesIO())
        files.append(buffer.getvalue())
    return files


@pytest.mark.parametrize("seed", [0, thorough(1)])
def test_table_detection(tools, seed):
    rng, files, fitted = random.Random(seed), seed_files(), 0
    heights = [tools.fit(path=tools.write("table", content))["n_rows"] for content in files]
    assert heights == [9, 9, 9, 2, 9, 9, 3, 9, 9, 9, 9, 10, 10, 9, 9, 9, 9]
    for _ in range(2 * ROUNDS):
        content = bytearray(rng.choice(files + files[:4]))
        for _ in range(rng.choice([1, 2, 5, 30])):
            place, token = rng.randrange(len(content) + 1), rng.choice(TOKENS)
            token = bytes([token]) if isinstance(token, int) else token
            content[place : place + rng.choice([0, len(token), len(token), 20])] = token
        table = {"path": tools.write("table", bytes(content))}
        if fit := attempt(tools, "fit", {**table, **options_for("fit", rng, 0)}):
            fitted += 1
            if rng.random() < 0.3:
                follow_up(tools, fit, table, rng)
    assert fitted > ROUNDS / 6


def test_conditions(tools):
    rng, answered = random.Random(0), 0
    rows = (f"r{n},{n % 5 or ''},{n * n % 7}.5,{'ab'[n % 2]},2020-01-{n + 1:02}" for n in range(20))
    path = tools.write("table", "\n".join(["name,x1,x2,kind,day", *rows]))
    sound = [
        "x1 > 1",
        "kind IN ( 'a' , 'b' )",
        "day BETWEEN '2020-01-05' AND '2020-02'",
        "NOT ( x2 + 1 < round( x1 ) )",
    ]
    for _ in range(2 * ROUNDS):
        words = " AND ".join(rng.sample(sound, rng.choice([1, 2]))).split()
        for _ in range(rng.choice([1, 1, 2, 5])):
            place = rng.randrange(len(words) + 1)
            words[place : place + rng.choice([0, 1, 1])] = rng.choices(CONDITION_WORDS, k=rng.choice([0, 1, 1, 2]))
        answered += attempt(tools, "inspect", {"path": path, "where": " ".join(words)}) is not None
    assert answered > ROUNDS / 12
