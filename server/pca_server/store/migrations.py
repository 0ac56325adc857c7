"""Older model files, read as the current format. The files themselves are never rewritten.

This works on JSON and arrays alone, so that no later change to the code can change what it does.
"""

from typing import Any

import numpy as np

from pca_core.arrays import Array

Document = dict[str, Any]
Arrays = dict[str, Array]


def migrate(version: int, document: Document, arrays: Arrays) -> tuple[Document, Arrays]:
    if version == 1:
        document, arrays = _from_format_1(document, arrays)
    return document, arrays


def _from_format_1(old: Document, old_arrays: Arrays) -> tuple[Document, Arrays]:
    fitted, sd = old_arrays["fitted"], old_arrays["sd"][old_arrays["fitted"]]
    sd_power = {"none": 0.0, "pareto": 0.5, "standard": 1.0}[old["options"]["scale"]]
    arrays: Arrays = {name: old_arrays[name] for name in ("axes", "spectrum", "data") if name in old_arrays}
    arrays["columns/centre"], arrays["columns/sd"] = old_arrays["mean"][fitted], sd
    arrays["columns/divisor"] = np.where(sd > 0, sd**sd_power, 1.0)
    limits = old_arrays["q_limits"][None]
    baseline = {"levels": np.array([0.95]), "q_limits": limits, "t2_floors": np.zeros_like(limits)}
    baseline |= dict.fromkeys(("mean_errors", "spread_errors", "cuts"), np.empty(0))
    arrays |= {f"baseline/{name}": array for name, array in baseline.items()}
    steps = _steps_of_format_1(old, old_arrays)
    for place, (_, own) in enumerate(steps):
        arrays |= {f"steps/{place}/{name}": array for name, array in own.items()}

    unchanged = "options total_variance effective_rows rank solver ties has_names label_column weight_column"
    document = {name: old[name] for name in unchanged.split()}
    origin = {name: value for name, value in old["origin"].items() if name != "transpose"}
    shaping = {"transpose": old["origin"]["transpose"]}
    document["origin"] = {**origin, "shaping": shaping, "plan": None, "annotations": None}
    document["made_by"] = "0.1.0"
    document["steps"] = [step for step, _ in steps]
    document["columns"] = {
        "given_names": old["column_names"],
        "n_given": old["cleaning"]["width"],
        "sd_power": sd_power,
    }
    document["n_rows"] = old["cleaning"]["n_rows"]
    document["baseline"] = {"alarm_inflation": 1.0}
    document["verdict"] = document["dependence"] = None
    document["warnings"] = [_warning_of_format_1(warning) for warning in old["warnings"]]
    return document, arrays


def _steps_of_format_1(old: Document, arrays: Arrays) -> list[tuple[Document, Arrays]]:
    cleaning, preprocess, read = old["cleaning"], old["options"]["preprocess"], arrays["columns"]
    steps: list[tuple[Document, Arrays]] = []
    if len(read) < cleaning["width"]:
        steps.append(({"kind": "keep_filled_columns", "width": cleaning["width"]}, {"kept": read}))
    left_out = {name: cleaning[name] for name in ("empty_rows", "incomplete_rows", "weightless_rows")}
    if any(left_out.values()) or cleaning["mean_weight"] != 1:
        most_gaps = 0 if cleaning["drops_incomplete"] else len(read) - 1
        figures = {"most_gaps": most_gaps, "n_rows": cleaning["n_rows"], "mean_weight": cleaning["mean_weight"]}
        steps.append(({"kind": "keep_rows", **figures, **left_out}, {}))
    if preprocess in ("log", "log1p", "clr"):
        steps.append(({"kind": "logarithm", "plus_one": preprocess == "log1p"}, {}))
    if len(arrays["filled_cells"]):
        steps.append(({"kind": "fill_cells"}, {"cells": arrays["filled_cells"], "values": arrays["filled_values"]}))
    if preprocess in ("clr", "snv", "l2"):
        removes = {"removes_level": preprocess != "l2", "removes_size": preprocess != "clr"}
        steps.append(({"kind": "normalise_rows", **removes}, {}))
    if len(arrays["fitted"]) < len(read):
        own = {"kept": arrays["fitted"], "mean": arrays["mean"], "sd": arrays["sd"]}
        steps.append(({"kind": "keep_varying_columns"}, own))
    return steps


def _warning_of_format_1(old: Document) -> Document:
    kept = {name: old[name] for name in ("code", "severity", "components", "columns", "fix")}
    return {**kept, "headline": old["message"], "detail": ""}
