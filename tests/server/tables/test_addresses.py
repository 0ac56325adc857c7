"""E-mail and IP addresses and telephone numbers are in no result, unless they are asked for by name."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.clients import ToolError, left_out
from tests.tables import planted

N = 30
X = planted(N, 3, [3]).round(3)
X[0] += 40
ADDRESSES = {
    "contact": [f"person{row}@example.org" for row in range(N)],
    "shared": [f"Desk {row % 3} <desk{row % 3}@example.org>" for row in range(N)],
    "host": [f"198.51.100.{row + 101}" for row in range(N)],
    "ip": [f"192.168.100.{row + 101}" for row in range(N)],
    "v6": [f"2001:db8::{row + 1:x}a" for row in range(N)],
    "reach": [f"+44 20 7946 {row:04}" for row in range(N)],
    "call": [f"(202) 555-01{row:02}" for row in range(N)],
    "phone": [f"20255501{row:02}" for row in range(N)],
    "Tel.": [f"07700900{row:03}" for row in range(N)],
}


def table(name):
    return pd.DataFrame({name: ADDRESSES[name], **dict(zip("abc", X.T, strict=True))}).to_csv(index=False)


@pytest.mark.parametrize("name", ADDRESSES)
def test_no_tool_quotes_them(tools, folder, name):
    fit = tools.fit(text=table(name))
    assert (fit["columns"], left_out(fit)) == (list("abc"), {"address": [name]})
    model = {"model_id": fit["model_id"]}
    results = [fit, tools.inspect(text=table(name)), tools.describe(**model), tools.diagnose(**model)]
    results += [
        tools.fit(text=table(name), transpose=True),
        tools.transform(**model, text=table(name), output_path="t.csv"),
    ]
    said = json.dumps(results) + (folder / "t.csv").read_text()
    if name in ("contact", "shared"):
        said += tools.plot(**model, output_path="t.html").text + (folder / "t.html").read_text()
    assert [address for address in ADDRESSES[name] if address.lstrip("0") in said] == []
    assert tools.fit(text=table(name), label_column=name)["row_names"] == ADDRESSES[name]


@pytest.mark.parametrize(
    "line", ["jo@example.org,1,2,3,4,5", "x,jo@example.org,2,3", "# from jo@example.org,1,2", "\nBy jo@example.org,1"]
)
def test_nor_does_a_quoted_line(tools, line):
    text = "name,a,b,c\n" + "".join(f"r{row},{a},{b},{c}\n" for row, (a, b, c) in enumerate(X)) + line + "\n"
    try:
        said = json.dumps(tools.fit(text=text))
    except ToolError as error:
        said = str(error)
    assert ("[address]" in said, "example.org" in said) == (True, False)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("version", [f"1.2.3.{row}" for row in range(N)]),
        ("when", [f"2024-01-{row + 1:02}" for row in range(N)]),
        ("at", [f"10:{row:02}:59" for row in range(N)]),
        ("sample", [f"100-200-{row}" for row in range(N)]),
    ],
)
def test_look_alikes_still_name_the_rows(tools, name, cells):
    text = pd.DataFrame({name: cells, "a": X[:, 0], "mobile": np.arange(N) % 4 * 2.5}).to_csv(index=False)
    fit = tools.fit(text=text)
    assert (fit["row_names"], fit["columns"]) == (cells, ["a", "mobile"])
