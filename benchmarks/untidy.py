"""From untidy text to a standardised fit, over stdio, beside pandas and scikit-learn in this process."""

from functools import partial

import anyio
import numpy as np
import pandas as pd
import polars as pl
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import best_time, factor_table, print_header, print_row, seconds
from benchmarks.shaping import first_fit

N_ROWS, N_COLUMNS, RUNS = 300_000, 30, 2


def with_na(frame, path):
    gaps = np.random.default_rng(0).random(frame.shape) < 0.002
    pl.DataFrame(np.where(gaps, np.nan, frame.to_numpy()), nan_to_null=True).write_csv(path, null_value="NA")


def aligned(frame, path):
    lines = frame.select(pl.concat_str(pl.all().cast(pl.String).str.pad_start(11))).to_series()
    path.write_text("".join(name.rjust(11) for name in frame.columns) + "\n" + "\n".join(lines) + "\n")


def with_percent_signs(frame, path):
    frame.with_columns((pl.nth(range(0, N_COLUMNS, 3)).cast(pl.String) + "%").name.keep()).write_csv(path)


def read_percent_signs(path):
    table = pd.read_csv(path)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].str.rstrip("%").astype(float)
    return table


def with_quoted_text(frame, path):
    frame.with_columns(place=pl.format('Town {}, "old"', pl.int_range(pl.len()) % 50)).write_csv(path)


# The file's name, and how it is written and how pandas reads it.
FORMS = {
    "`NA` in 0.2% of the cells": ("na.csv", with_na, lambda path: pd.read_csv(path).dropna()),
    "Runs of spaces": ("spaces.txt", aligned, partial(pd.read_csv, sep=r"\s+")),
    "Every cell in quotes": ("quotes.csv", partial(pl.DataFrame.write_csv, quote_style="always"), pd.read_csv),
    "Text with commas and quotes": ("text.csv", with_quoted_text, lambda path: pd.read_csv(path).drop(columns="place")),
    "Percent signs in ten columns": ("percent.csv", with_percent_signs, read_percent_signs),
    "JSON records": ("records.json", pl.DataFrame.write_json, pd.read_json),
    "JSON, pandas's default": ("columns.json", lambda frame, path: frame.to_pandas().to_json(path), pd.read_json),
    "JSON Lines": ("lines.jsonl", pl.DataFrame.write_ndjson, partial(pd.read_json, lines=True)),
}


def peer_fit(read, path):
    return PCA(5).fit(StandardScaler().fit_transform(read(path))).explained_variance_ratio_


def compare(folder):
    frame = pl.DataFrame(factor_table(N_ROWS, N_COLUMNS).round(5))
    print_header(f"{N_ROWS:,} × {N_COLUMNS}, file to fit", "time", "pandas and scikit-learn", "ratio")
    for form, (name, write, read) in FORMS.items():
        write(frame, folder / name)
        runs = [anyio.run(first_fit, folder, {"path": name, "scale": "standard"}) for _ in range(RUNS)]
        own, fit = min(runs, key=lambda run: run[0])
        peer, expected = best_time(partial(peer_fit, read, folder / name), most=RUNS)
        np.testing.assert_allclose(fit["explained_variance_ratio"], expected, rtol=1e-7)
        print_row(form, seconds(own), seconds(peer), f"{peer / own:.1f}")
