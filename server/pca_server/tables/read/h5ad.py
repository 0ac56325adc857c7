"""HDF5: AnnData's .h5ad, as a matrix named by `var` with the columns of `obs` beside it; and 10x's .h5."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from pca_core.arrays import Matrix
from pca_core.errors import PcaError
from pca_core.runtime.supervision import claim
from pca_server import limits
from pca_server.files.versions import Version
from pca_server.tables.detect.signatures import not_read
from pca_server.tables.plan import Page
from pca_server.tables.read.matrices import Labels, sheet_in_memory, sheet_of_matrix
from pca_server.tables.read.sheet_choice import sheet_named
from pca_server.tables.read.single_cell import sheet_of_cells
from pca_server.tables.remarks import OtherSheets
from pca_server.tables.sheet import Request, Role, Sheet

_NAMES = "The names in this file"
_BYTES_A_CELL = 16


def open_hdf5(version: Version, request: Request) -> Sheet:
    try:
        import h5py
    except ImportError:
        raise PcaError("unreadable_table", "Reading .h5ad needs the h5ad extra. Install pca-mcp with [h5ad].") from None

    with version.open() as stream, h5py.File(stream) as file:
        _refuse_other_files(file)
        if "matrix/barcodes" in file:
            return _open_cells(file["matrix"])
        if not {"obs", "var"} <= file.keys() or not (places := _matrices(file)):
            what = "a loom file" if "col_attrs" in file else "an HDF5 or NetCDF file that is not AnnData"
            raise not_read(version.path.name, what, "Save the table as .h5ad, Parquet or .npy")
        name = sheet_named(request.read.sheet, list(places)) if request.read.sheet else next(iter(places))
        sheet = _open_matrix(version, file, places[name], Page("h5ad", name))
        if request.read.sheet is None and len(places) > 1:
            return replace(sheet, remarks=[OtherSheets(tuple(places)[1:])])
        return sheet


def _matrices(file: Any) -> dict[str, str]:
    """The place of each, by the name that read.sheet gives it."""
    places = {"X": "X"} | {name: f"layers/{name}" for name in file.get("layers", ())} | {"raw": "raw/X"}
    places |= {name: f"obsm/{name}" for name in file.get("obsm", ()) if name not in places}
    return {name: place for name, place in places.items() if place in file and len(_shape(file[place])) == 2}


def _shape(item: Any) -> tuple[int, ...]:
    return tuple(map(int, item.attrs.get("shape", ()) if hasattr(item, "keys") else item.shape or ()))


def _open_matrix(version: Version, file: Any, place: str, page: Page) -> Sheet:
    import h5py

    x, shape = file[place], _shape(file[place])
    is_dense = isinstance(x, h5py.Dataset)
    limits.check_columns(shape[1])
    if place.startswith("obsm/"):
        header = [f"{page.sheet}_{number}" for number in range(1, shape[1] + 1)]
    else:
        header = _index(file["raw/var" if place == "raw/X" else "var"]).to_list()
    labels, asides, categories = _observations(file["obs"])
    if len(header) != shape[1] or any(len(cells) != shape[0] for cells in [*labels.values(), *asides.values()]):
        raise ValueError("obs and var do not match X")

    def read_rows(start: int, stop: int) -> Matrix:
        with version.open() as stream, h5py.File(stream) as file:
            return file[place][start:stop] if is_dense else _compressed(file[place], start, stop, shape[1])

    row_bytes = 8 * shape[1] if is_dense else 16 * x["data"].shape[0] / max(shape[0], 1)
    if not is_dense and x.attrs["encoding-type"] == "csc_matrix":
        claim(2 * row_bytes * shape[0], "Reading this matrix", "Store it in CSR form, which is read in pieces")
        sheet = sheet_in_memory(_compressed(x, 0, shape[1], shape[0]).T.tocsr(), page, header, labels)
    else:
        sheet = sheet_of_matrix(shape, read_rows, row_bytes, page, header, labels)
    roles: dict[int, Role] = {column: "category" for column, name in enumerate(labels, shape[1]) if name in categories}
    return replace(sheet, asides=asides, declared=replace(sheet.declared, roles=roles))


def _open_cells(group: Any) -> Sheet:
    n_features, n_cells = map(int, group["shape"][:2])
    limits.check_columns(n_features)
    claim(32 * group["data"].size, "Reading this matrix", "Save it as .h5ad, which is read in pieces")
    names, kinds = (_strings(group[f"features/{part}"]).to_list() for part in ("name", "feature_type"))
    return sheet_of_cells(
        _compressed(group, 0, n_cells, n_features), names, kinds, _strings(group["barcodes"]).to_list()
    )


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
    claim(100 * dataset.size, _NAMES)
    return pl.Series((dataset.asstr() if dataset.dtype.kind in "OS" else dataset)[()].tolist()).cast(pl.String)


def _index(frame: Any) -> pl.Series:
    return _strings(frame[frame.attrs["_index"]])


def _observations(obs: Any) -> tuple[Labels, Labels, set[str]]:
    """The text columns, the numeric ones, and which of the former are declared categories."""
    labels, asides, categories = {"obs_name": _index(obs)}, Labels(), set[str]()
    for name, item in obs.items():
        if name == obs.attrs["_index"] or name == "__categories":
            continue
        claim(_BYTES_A_CELL * len(labels["obs_name"]) * (len(labels) + len(asides) + 1), _NAMES)
        is_group = hasattr(item, "keys")
        cells = item.get("codes", item.get("values")) if is_group else item
        if cells is None or cells.shape != labels["obs_name"].shape:
            continue
        # Before AnnData 0.8, the levels were kept apart.
        levels = item.get("categories") if is_group else obs.get(f"__categories/{name}")
        if levels is not None:
            labels[name] = _strings(levels).gather(pl.Series(cells[()].astype(np.int64)).replace(-1, None))
            categories.add(name)
            continue
        column = (
            pl.Series(cells[()].astype(np.float64), nan_to_null=True) if cells.dtype.kind in "fiu" else _strings(cells)
        )
        if is_group and "mask" in item:
            column = column.scatter(np.flatnonzero(item["mask"][: len(column)]), None)
        (labels if column.dtype == pl.String else asides)[name] = column
    return labels, asides, categories
