"""GCT: things measured in rows and samples in columns, under a line that counts the metadata of each."""

from pca_server.tables.detect.dialects import dialect_named
from pca_server.tables.detect.grid import JUDGED_COLUMNS
from pca_server.tables.detect.layout import Layout
from pca_server.tables.plan import Outline
from pca_server.tables.read.delimited import Text, first_records, sheet_of_text
from pca_server.tables.read.text_stream import OpenStream
from pca_server.tables.sheet import Declared, Request, Sheet

_HEADER_ROW = 2


def open_gct(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    text, dialect = Text(open_stream, request, size, request.page("gct")), dialect_named("\t")
    _, samples, *more = map(int, text.head().split(b"\n", 2)[1].split())
    # Version 1.2 has a description of each row, and nothing about the samples.
    about_rows, about_samples = more or (1, 0)
    labels, first_data_row = 1 + about_rows, _HEADER_ROW + 1 + about_samples
    records, ends = first_records(text.head(first_data_row), dialect, first_data_row)
    numeric = tuple(range(labels, min(labels + samples, JUDGED_COLUMNS)))
    layout = Layout.of(records, Outline(_HEADER_ROW, (_HEADER_ROW,), first_data_row, labels + samples, numeric))
    declared = Declared(
        label=0, texts=tuple(range(labels)), samples_in_columns=True, header_notes=layout.header_notes(records)
    )
    return sheet_of_text(text, dialect, layout, (records, ends), declared)
