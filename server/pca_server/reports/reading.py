"""The report of how a table was read and shaped, and of what was left out of a fit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from pca_core.arrays import Array, without
from pca_core.phrases import clip
from pca_core.steps.cleaning import KeepRows
from pca_core.steps.selection import KeepFilledColumns, KeepVaryingColumns
from pca_schemas.table import AnnotationsReport, CodedColumns, InputReport, LeftOut
from pca_server.analysis import Analysis
from pca_server.reports.common import shown
from pca_server.reports.trimming import Part
from pca_server.tables.cells.addresses import masked
from pca_server.tables.origin import Origin
from pca_server.tables.plan import Page
from pca_server.tables.remarks import Coded, Dropped, Joined
from pca_server.tables.sheet import Role
from pca_server.tables.table import Table
from pca_server.wording import omitted
from pca_server.wording.reading import reading_note
from pca_server.wording.steps import changed_too, step_sentences

_NAMED, _DECODED_NAMES, _MOST_CODINGS, _LONGEST_CONDITION = 8, 3, 50, 300
_UNFITTED_ROLES: tuple[Role, ...] = ("date", "category", "text", "address", "metadata", "unreadable", "empty")
# Each entry has its count too.
INPUT_PARTS = (
    Part(("input.columns_left_out.names", "input.rows_left_out.names"), priority=2, least=2),
    Part(("input.coded",), 3, omitted.CODINGS, least=4),
)


def input_report(
    origin: Origin, table: Table, label: int | None, fit: Analysis | None = None, notes: Sequence[str] = ()
) -> InputReport:
    pages, shaping = table.plan.file.pages, origin.shaping
    page, pivot = pages[0], shaping.pivot and asdict(shaping.pivot)
    columns = [
        LeftOut(reason=reason, count=len(places), names=shown(table.names[place] for place in places[:_NAMED]))
        for reason, places in (_columns_left_out(fit, is_filtered=bool(shaping.where)) if fit else {}).items()
        if len(places)
    ]
    not_chosen = sum(remark.count for remark in table.remarks if isinstance(remark, Dropped))
    return InputReport(
        format="markdown" if page.dialect == "markdown" else page.format,
        rows_read=table.n_rows + (0 if shaping.pivot or shaping.transpose else not_chosen),
        columns_read=len(table.names),
        parts=len(pages) if len(pages) > 1 else None,
        sheet=page.sheet and clip(page.sheet),
        encoding=page.encoding,
        delimiter=None if page.dialect == "markdown" else page.dialect,
        decimal=table.decimal,
        header_row=page.outline and (page.outline.header_rows or (-1,))[-1] + 1,
        last_row=page.last_row,
        orient=page.orient,
        decoded_names=_decoded_names(table, page) or None,
        where=shaping.where and clip(shaping.where, _LONGEST_CONDITION),
        pivot=pivot
        and {
            name: clip(given) if isinstance(given, str) else shown(given[:_NAMED])
            for name, given in pivot.items()
            if given
        },
        rows=_first_of(shaping.rows or ()),
        exclude_rows=_first_of(shaping.exclude_rows),
        annotations=_annotations(origin, table),
        coded=_coded(table) or None,
        transposed=table.plan.turning is not None or None,
        streamed=table.held is None or None,
        label_column=None if label is None else clip(table.names[label]),
        columns_left_out=columns or None,
        rows_left_out=[entry for entry in _rows_left_out(table, fit) if entry.count] or None,
        steps=(step_sentences(fit.model) if fit else None) or None,
        notes=[*filter(None, map(reading_note, table.remarks)), *_changed_with_them(origin, fit), *notes] or None,
    )


def _first_of(names: Sequence[str]) -> list[str] | None:
    more = [f"… and {len(names) - _NAMED:,} more"] if len(names) > _NAMED else []
    return shown(names[:_NAMED]) + more or None


def _changed_with_them(origin: Origin, fit: Analysis | None) -> list[str]:
    plan = origin.shaping.differencing
    others = plan.columns[len(fit.selection.columns) :] if plan and fit else ()
    return [changed_too(others)] if others else []


def _decoded_names(table: Table, page: Page) -> list[str]:
    """Any bytes are valid in some encoding, so the caller should see what came of them."""
    if page.encoding is None or page.encoding.startswith("utf"):
        return []
    texts = (cells for column, cells in table.survey.sample.beside.items() if table.is_text[column])
    names = [name for name in table.names[:1000] if not name.isascii()]
    for cells in texts:
        if len(names) < _DECODED_NAMES:
            names.extend(
                cells.filter(cells.str.contains("[^[:ascii:]]")).unique(maintain_order=True).head(_DECODED_NAMES)
            )
    return [clip(masked(name), 30) for name in names[:_DECODED_NAMES]]


def _annotations(origin: Origin, table: Table) -> AnnotationsReport | None:
    join = next((remark for remark in table.remarks if isinstance(remark, Joined)), None)
    if join is None or origin.annotations is None:
        return None
    return AnnotationsReport(
        path=clip(origin.annotations.description, 200),
        key=clip(join.key),
        columns=shown(join.columns[: 2 * _NAMED]),
        matched_rows=join.matched,
        unmatched_rows=join.unmatched,
        unmatched_names=shown(join.unmatched_names) or None,
        unused_rows=join.unused,
    )


def _coded(table: Table) -> list[CodedColumns]:
    """Columns that were coded alike share an entry. Of columns that each have their own two words, the first few."""
    alike: dict[tuple[tuple[tuple[str, float], ...], str], list[str]] = {}
    for coding in (each for remark in table.remarks if isinstance(remark, Coded) for each in remark.codings):
        if (coding.words or coding.unit) and not coding.is_category:
            alike.setdefault((coding.words, coding.unit), []).append(coding.column)
    return [
        CodedColumns(
            columns=shown(names[: 2 * _NAMED]),
            count=len(names),
            values={clip(word, 40): number for word, number in words[: 2 * _NAMED]} or None,
            unit=unit or None,
        )
        for (words, unit), names in list(alike.items())[:_MOST_CODINGS]
    ]


def _rows_left_out(table: Table, fit: Analysis | None) -> Iterator[LeftOut]:
    yield LeftOut(reason="totals", count=len(table.left_out_rows), names=shown(table.left_out_rows[:_NAMED]))
    counts, skipped = Counter({"blank": table.tally.blank_rows}), table.tally.skipped
    for (place, _), count in skipped.counts.items():
        counts[place] += count
    counts["a second table"] = skipped.second_table.n_lines if skipped.second_table else 0
    names: dict[str, list[str]] = {}
    for remark in table.remarks:
        if isinstance(remark, Dropped):
            counts[remark.reason] += remark.count
            names[remark.reason] = shown(remark.names)
    if fit and (step := fit.model.chain.find(KeepRows)):
        counts.update(
            {"no values": step.empty_rows, "missing cells": step.incomplete_rows, "no weight": step.weightless_rows}
        )
    if fit and fit.model.counts:
        counts["no counts"] = fit.model.counts.empty_rows
    for reason, count in counts.items():
        yield LeftOut(reason=reason, count=count, names=names.get(reason) or None)


def _with_one_word(table: Table, columns: Sequence[int]) -> list[int]:
    """As a category is after `where` has picked one of its levels. Only a sample of all the rows can show that."""
    sample = table.survey.sample
    if len(sample) < table.n_rows:
        return []
    return [column for column in columns if table.is_text[column] and sample.beside[column].n_unique() == 1]


def _columns_left_out(fit: Analysis, is_filtered: bool) -> dict[str, Sequence[int]]:
    """Each under the first reason that applies."""
    roles, selection, chain = fit.roles, fit.selection, fit.model.chain
    given = selection.columns
    filled, varying = chain.find(KeepFilledColumns), chain.find(KeepVaryingColumns)
    read = given if filled is None else given[filled.kept]
    constant = read[:0]
    if fit.model.columns.has_shares or fit.model.options.has_categories:
        constant = read
    elif varying is not None:
        constant = read[varying.sd == 0]
    one_word = _with_one_word(fit.table, roles.having("text")) if is_filtered else []
    reasons: dict[str, Sequence[int] | Array] = {
        "identifier": roles.having("identifier"),
        "label": [] if selection.label is None else [selection.label],
        "weights": [] if selection.weight is None else [selection.weight],
        **{str(role): without(np.array(roles.having(role), np.intp), one_word) for role in _UNFITTED_ROLES},
        "mostly empty": [] if filled is None else np.delete(given, filled.kept),
        "constant": [*roles.having("constant"), *one_word, *constant],
        "not among the most variable": read,
        "not chosen (supplementary)": np.flatnonzero(~fit.table.is_text),
    }
    settled, found = np.zeros(len(fit.table.names), bool), {}
    settled[given[chain.sources]] = True
    for reason, listed in reasons.items():
        places = np.asarray(listed, np.intp)
        found[reason] = places[~settled[places]].tolist()
        settled[places] = True
    return found
