"""The report of how a table was read, and of what was left out of a fit."""

from collections.abc import Sequence

import numpy as np

from pca_core.model import Model
from pca_core.phrases import clip, quoted
from pca_schemas.table import InputReport, LeftOut
from pca_server.reports.budget import share, shown
from pca_server.tables.cells.names import tidy
from pca_server.tables.roles import Roles
from pca_server.tables.selection import Selection
from pca_server.tables.table import Table

_NAMED = 8


def input_report(
    table: Table, label: int | None, detail: float, fitted: tuple[Roles, Selection, Model] | None = None
) -> InputReport:
    facts = {name: clip(value) if isinstance(value, str) else value for name, value in table.facts.items()}
    rows = {
        "totals": len(table.left_out_rows),
        "blank": table.tally.blank_rows,
    }
    for (place, _), count in table.tally.skipped.counts.items():
        rows[place] = rows.get(place, 0) + count
    facts.pop("second_title", None)
    columns = {}
    if fitted:
        cleaning = fitted[2].pipeline.cleaning
        rows |= {
            "no values": cleaning.empty_rows,
            "missing cells": cleaning.incomplete_rows,
            "no weight": cleaning.weightless_rows,
        }
        columns = _columns_left_out(table, *fitted)
    most = share(_NAMED, detail, 1)
    return InputReport(
        **facts,
        rows_read=table.n_rows,
        columns_read=len(table.names),
        streamed=table.held is None or None,
        label_column=None if label is None else clip(table.names[label]),
        columns_left_out=[
            LeftOut(
                reason=reason,
                count=len(places),
                names=shown((table.names[place] for place in places[:most]), detail),
            )
            for reason, places in columns.items()
            if len(places)
        ]
        or None,
        rows_left_out=[
            LeftOut(
                reason=reason,
                count=count,
                names=shown(table.left_out_rows[:most], detail) if reason == "totals" else None,
            )
            for reason, count in rows.items()
            if count
        ]
        or None,
        notes=[clip(note, share(400, detail, 100)) for note in _notes(table)] or None,
    )


def _columns_left_out(table: Table, roles: Roles, selection: Selection, model: Model) -> dict[str, Sequence[int]]:
    given = selection.columns
    read = given[model.pipeline.cleaning.columns]
    unfitted = np.ones(len(read), bool)
    unfitted[model.fitted] = False
    reasons = {
        "identifier": roles.identifiers,
        "label": [] if selection.label is None else [selection.label],
        "weights": [] if selection.weight is None else [selection.weight],
        "date": roles.dates,
        "category": roles.categories,
        "text": roles.other_text,
        "empty": roles.empty,
        "mostly empty": np.delete(given, model.pipeline.cleaning.columns),
        "constant": read[unfitted & (model.sd == 0)],
        "not among the most variable": read[unfitted],
        "not chosen (supplementary)": table.numeric,
    }
    settled, found = np.zeros(len(table.names), bool), {}
    settled[read[model.fitted]] = True
    for reason, listed in reasons.items():
        places = np.asarray(listed, np.intp)
        found[reason] = places[~settled[places]].tolist()
        settled[places] = True
    return found


def _notes(table: Table) -> list[str]:
    notes = []
    if signed := [table.names[column] for column in sorted(table.tally.signs) if not table.is_text[column]]:
        notes.append(f"Percent and currency signs were dropped (12% is 12) in {quoted(signed, 3)}.")
    if table.header is not None and len(set(table.header)) < len(table.header):
        renamed = [
            name for given, name in zip(table.header, table.names, strict=True) if given.strip() and tidy(given) != name
        ]
        notes += [f"Repeated column names were numbered: {quoted(renamed, 3)}."] if renamed else []
    return notes
