"""Matrix Market. SciPy's reader is not used: on a damaged file it aborts the whole process."""

import numpy as np

from pca_core.arrays import Matrix
from pca_core.errors import PcaError
from pca_core.inputs import as_matrix
from pca_core.runtime.supervision import claim
from pca_server.tables.plan import Page
from pca_server.tables.read.matrices import check_sparse_shape, sheet_in_memory
from pca_server.tables.read.text_stream import OpenStream, text_pieces
from pca_server.tables.sheet import Request, Sheet, batch_bytes

_MIRROR = {b"general": 0, b"symmetric": 1, b"skew-symmetric": -1}


def open_matrix_market(open_stream: OpenStream, request: Request, size: int | None) -> Sheet:
    return sheet_in_memory(read_matrix_market(open_stream, request), Page("mtx"))


def read_matrix_market(open_stream: OpenStream, request: Request) -> Matrix:
    from scipy import sparse

    with open_stream() as stream:
        _, _, layout, field, symmetry = stream.readline(4096).lower().split()
        if layout not in (b"coordinate", b"array") or field == b"complex" or symmetry not in _MIRROR:
            raise PcaError("unreadable_table", "The Matrix Market banner is not that of a real matrix. Save it again.")
        lines = iter(lambda: stream.readline(2**16), b"")
        n_rows, width, *listed = map(int, next(line for line in lines if line.strip()[:1] not in (b"", b"%")).split())
        check_sparse_shape(n_rows, width)
        mirror = _MIRROR[symmetry]
        count = listed[0] if listed else n_rows * (n_rows + mirror) // 2 if mirror else n_rows * width
        claim((64 if listed else 24) * count * (1 + abs(mirror)), "Reading this matrix")
        pieces, seen = [], 0
        for text, _ in text_pieces(stream, batch_bytes() // 4, request, Page("mtx")):
            if text.strip() and seen <= count:
                pieces.append(np.loadtxt(text.splitlines(), comments="%", ndmin=2))
                seen += len(pieces[-1])
    if seen != count:
        raise PcaError("unreadable_table", f"The file declares {count:,} entries and holds {seen:,}. Save it again.")
    entries = np.concatenate(pieces) if pieces else np.empty((0, 3))
    if listed:
        rows, columns = entries[:, :2].astype(np.int64).T - 1
        values = np.ones(count) if field == b"pattern" else entries[:, 2]
    elif mirror:
        (columns, rows), values = np.triu_indices(n_rows, mirror < 0), entries[:, 0]
    else:
        return entries.reshape(width, n_rows).T
    matrix = sparse.coo_array((values, (rows, columns)), shape=(n_rows, width))
    return as_matrix(matrix + mirror * sparse.tril(matrix, -1).T if mirror else matrix)
