"""Counts as 10x Genomics saves them: features × cells, with a list of each. They are read with cells as rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from pca_core.arrays import Matrix, is_sparse
from pca_core.errors import PcaError
from pca_core.runtime.supervision import claim
from pca_server.tables.plan import Page
from pca_server.tables.read.matrices import sheet_in_memory
from pca_server.tables.read.matrix_market import read_matrix_market
from pca_server.tables.read.text_stream import OpenStream, text_pieces
from pca_server.tables.remarks import MixedFeatures
from pca_server.tables.sheet import Request, Sheet, batch_bytes

_BYTES_A_LINE = 300


def open_cell_folder(matrix: OpenStream, features: OpenStream, barcodes: OpenStream, request: Request) -> Sheet:
    counts = read_matrix_market(matrix, request).T
    # An id, then perhaps a symbol and a kind.
    about = _lines(features, request)
    names = [fields[min(len(fields), 2) - 1] for fields in about]
    kinds = [fields[2] for fields in about if len(fields) > 2]
    cells = [fields[0] for fields in _lines(barcodes, request)]
    return sheet_of_cells(counts.tocsr() if is_sparse(counts) else counts, names, kinds, cells)


def sheet_of_cells(counts: Matrix, features: list[str], kinds: Sequence[str], barcodes: Sequence[str]) -> Sheet:
    if counts.shape != (len(barcodes), len(features)):
        raise PcaError(
            "unreadable_table",
            f"The matrix has {counts.shape[1]:,} features and {counts.shape[0]:,} cells, but {len(features):,} and "
            f"{len(barcodes):,} are listed. The three files must come from one run.",
        )
    sheet = sheet_in_memory(counts, Page("10x"), features, {"barcode": pl.Series(barcodes, dtype=pl.String)})
    return replace(sheet, remarks=[MixedFeatures(tuple(Counter(kinds).items()))] if len(set(kinds)) > 1 else [])


def _lines(open_stream: OpenStream, request: Request) -> list[list[str]]:
    lines: list[list[str]] = []
    with open_stream() as stream:
        for text, _ in text_pieces(stream, batch_bytes() // 16, request, Page("text")):
            lines += [line.split("\t") for line in text.decode().splitlines() if line.strip()]
            claim(_BYTES_A_LINE * len(lines), "The names in this folder")
    return lines
