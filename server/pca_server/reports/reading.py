"""The report of how a table was read, and of what was left out of a fit."""

from collections.abc import Sequence

import numpy as np

from pca_core.phrases import clip
from pca_core.steps.cleaning import KeepRows
from pca_core.steps.selection import KeepFilledColumns, KeepVaryingColumns
from pca_schemas.table import InputReport, LeftOut
from pca_server.analysis import Analysis
from pca_server.reports.common import shown
from pca_server.reports.trimming import Part
from pca_server.tables.cells.names import tidy
from pca_server.tables.table import Table
from pca_server.wording.about_table import reading_notes

_NAMED = 8
# Each entry has its count too.
INPUT_PARTS = (Part(("input.columns_left_out.names", "input.rows_left_out.names"), priority=2, least=2),)


def input_report(table: Table, label: int | None, fit: Analysis | None = None) -> InputReport:
    facts = {name: clip(value) if isinstance(value, str) else value for name, value in table.facts.items()}
    facts.pop("second_title", None)
    columns = [
        LeftOut(reason=reason, count=len(places), names=shown(table.names[place] for place in places[:_NAMED]))
        for reason, places in (_columns_left_out(fit) if fit else {}).items()
        if len(places)
    ]
    rows = [
        LeftOut(reason=reason, count=count, names=shown(table.left_out_rows[:_NAMED]) if reason == "totals" else None)
        for reason, count in _rows_left_out(table, fit).items()
        if count
    ]
    return InputReport(
        **facts,
        rows_read=table.n_rows,
        columns_read=len(table.names),
        streamed=table.held is None or None,
        label_column=None if label is None else clip(table.names[label]),
        columns_left_out=columns or None,
        rows_left_out=rows or None,
        notes=_notes(table) or None,
    )


def _rows_left_out(table: Table, fit: Analysis | None) -> dict[str, int]:
    counts = {"totals": len(table.left_out_rows), "blank": table.tally.blank_rows}
    for (place, _), count in table.tally.skipped.counts.items():
        counts[place] = counts.get(place, 0) + count
    if fit and (step := fit.model.chain.find(KeepRows)):
        counts |= {
            "no values": step.empty_rows,
            "missing cells": step.incomplete_rows,
            "no weight": step.weightless_rows,
        }
    return counts


def _columns_left_out(fit: Analysis) -> dict[str, Sequence[int]]:
    """Each under the first reason that applies."""
    roles, selection, chain = fit.roles, fit.selection, fit.model.chain
    given = selection.columns
    filled, varying = chain.find(KeepFilledColumns), chain.find(KeepVaryingColumns)
    read = given if filled is None else given[filled.kept]
    reasons = {
        "identifier": roles.identifiers,
        "label": [] if selection.label is None else [selection.label],
        "weights": [] if selection.weight is None else [selection.weight],
        "date": roles.dates,
        "category": roles.categories,
        "text": roles.other_text,
        "empty": roles.empty,
        "mostly empty": [] if filled is None else np.delete(given, filled.kept),
        "constant": [] if varying is None else read[varying.sd == 0],
        "not among the most variable": read,
        "not chosen (supplementary)": fit.table.numeric,
    }
    settled, found = np.zeros(len(fit.table.names), bool), {}
    settled[given[chain.sources]] = True
    for reason, listed in reasons.items():
        places = np.asarray(listed, np.intp)
        found[reason] = places[~settled[places]].tolist()
        settled[places] = True
    return found


def _notes(table: Table) -> list[str]:
    signed = [table.names[column] for column in sorted(table.tally.signs) if not table.is_text[column]]
    renamed = []
    if table.header is not None and len(set(table.header)) < len(table.header):
        pairs = zip(table.header, table.names, strict=True)
        renamed = [name for given, name in pairs if given.strip() and tidy(given) != name]
    return reading_notes(signed, renamed)
