"""AnnData's .h5ad: the matrix X, named by `var`, with the text columns of `obs` beside it."""

from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Matrix
from pca_core.errors import PcaError
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.files.versions import Version
from pca_server.tables.formats.matrices import Labels, sheet_in_memory, sheet_of_matrix
from pca_server.tables.sheet import Sheet


def open_h5ad(version: Version) -> Sheet:
    try:
        import h5py
    except ImportError:
        raise PcaError("unreadable_table", "Reading .h5ad needs the h5ad extra. Install pca-mcp with [h5ad].") from None

    with version.open() as stream, h5py.File(stream) as file:
        _refuse_other_files(file)
        if not {"X", "obs", "var"} <= file.keys():
            raise PcaError(
                "unreadable_table",
                "This HDF5 file is not AnnData: it lacks X, obs or var. Save it as .h5ad or .npy.",
            )
        x = file["X"]
        is_dense = isinstance(x, h5py.Dataset)
        shape = tuple(map(int, x.shape if is_dense else x.attrs["shape"]))
        limits.check_columns(shape[1])
        claim(200 * sum(shape) * len(file["obs"]), "The names in this file")
        header, labels = _index(file["var"]).to_list(), _labels(file["obs"])
        if len(header) != shape[1] or any(len(cells) != shape[0] for cells in labels.values()):
            raise ValueError("obs and var do not match X")
        facts = {"format": "h5ad"}
        row_bytes = 8 * shape[1] if is_dense else 16 * x["data"].shape[0] / max(shape[0], 1)
        if not is_dense and x.attrs["encoding-type"] == "csc_matrix":
            claim(
                2 * row_bytes * shape[0],
                "Reading this matrix",
                "Store X in CSR form, which is read in pieces",
            )
            return sheet_in_memory(_compressed(x, 0, shape[1], shape[0]).T.tocsr(), facts, header, labels)

    def read_rows(start: int, stop: int) -> Matrix:
        with version.open() as stream, h5py.File(stream) as file:
            return file["X"][start:stop] if is_dense else _compressed(file["X"], start, stop, shape[1])

    return sheet_of_matrix(shape, read_rows, row_bytes, facts, header, labels)


def _refuse_other_files(file: Any) -> None:
    """HDF5 can name other files as its storage, and those could be outside the allowed folders."""
    import h5py

    def leads_out(name: str, link: Any) -> bool | None:
        if isinstance(link, h5py.HardLink):
            item = file[name]
            return True if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external) else None
        return True if isinstance(link, h5py.ExternalLink) else None

    if file.visititems_links(leads_out):
        raise PcaError(
            "path_not_allowed",
            "The .h5ad file keeps data in other files. Save it as one self-contained file.",
        )


def _compressed(group: Any, start: int, stop: int, width: int) -> Matrix:
    from scipy import sparse

    pointers = group["indptr"][start : stop + 1]
    stored = slice(pointers[0], pointers[-1])
    matrix = sparse.csr_array(
        (group["data"][stored], group["indices"][stored], pointers - pointers[0]), shape=(stop - start, width)
    )
    matrix.check_format(full_check=True)
    return matrix


def _strings(item: Any) -> pl.Series:
    dataset = item["values"] if hasattr(item, "keys") else item
    claim(100 * dataset.size, "The names in this file")
    return pl.Series((dataset.asstr() if dataset.dtype.kind in "OS" else dataset)[()].tolist()).cast(pl.String)


def _index(frame: Any) -> pl.Series:
    return _strings(frame[frame.attrs["_index"]])


def _labels(obs: Any) -> Labels:
    labels = {"obs_name": _index(obs)}
    for name, item in obs.items():
        if name != obs.attrs["_index"] and item.attrs.get("encoding-type") in ("string-array", "nullable-string-array"):
            labels[name] = _strings(item)
        elif item.attrs.get("encoding-type") == "categorical":
            claim(16 * item["codes"].size, "The names in this file")
            codes = item["codes"][()].astype(np.int64)
            labels[name] = _strings(item["categories"]).gather(pl.Series(codes).replace(-1, None))
    return labels
