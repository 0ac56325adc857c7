"""From untidy text to a standardised fit, over stdio, beside pandas and scikit-learn behind the same SDK."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness import factor_table, print_header, print_row
from benchmarks.server import beside_the_peer

N_ROWS, N_COLUMNS = 300_000, 30


def with_na(frame, path):
    gaps = np.random.default_rng(0).random(frame.shape) < 0.002
    pl.DataFrame(np.where(gaps, np.nan, frame.to_numpy()), nan_to_null=True).write_csv(path, null_value="NA")


def aligned(frame, path):
    lines = frame.select(pl.concat_str(pl.all().cast(pl.String).str.pad_start(11))).to_series()
    path.write_text("".join(name.rjust(11) for name in frame.columns) + "\n" + "\n".join(lines) + "\n")


def with_percent_signs(frame, path):
    frame.with_columns((pl.nth(range(0, N_COLUMNS, 3)).cast(pl.String) + "%").name.keep()).write_csv(path)


def with_quoted_text(frame, path):
    frame.with_columns(place=pl.format('Town {}, "old"', pl.int_range(pl.len()) % 50)).write_csv(path)


FORMS = {
    "`NA` in 0.2% of the cells": ("na.csv", with_na),
    "Runs of spaces": ("spaces.txt", aligned),
    "Every cell in quotes": ("quotes.csv", partial(pl.DataFrame.write_csv, quote_style="always")),
    "Text with commas and quotes": ("text.csv", with_quoted_text),
    "Percent signs in ten columns": ("percent.csv", with_percent_signs),
    "JSON records": ("records.json", pl.DataFrame.write_json),
    "JSON, pandas's default": ("columns.json", lambda frame, path: frame.to_pandas().to_json(path)),
    "JSON Lines": ("lines.jsonl", pl.DataFrame.write_ndjson),
}


def compare(folder):
    frame = pl.DataFrame(factor_table(N_ROWS, N_COLUMNS).round(5))
    print_header(f"{N_ROWS:,} × {N_COLUMNS}, file to fit", "time", "pandas and scikit-learn", "ratio")
    for form, (name, write) in FORMS.items():
        write(frame, folder / name)
        arguments = {"path": str(folder / name), "scale": "standard", "n_components": 5}
        print_row(form, *beside_the_peer(folder, arguments, arguments))
