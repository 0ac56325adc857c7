"""The model file: a zip of JSON and .npy members, each under the zip's checksum. Nothing is pickled.

Released files must open in every later release. Change what is written only with a new FORMAT and
a migration from the last one. docs/architecture.md describes the members.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pca_core.errors import PcaError
from pca_core.model import Model
from pca_core.notices import Notice
from pca_core.options import Options
from pca_core.phrases import NumberedNames
from pca_core.preparation.missing import Cleaning
from pca_core.preparation.pipeline import Pipeline
from pca_core.runtime.supervision import claim
from pca_core.solvers.solution import SolverReport
from pca_schemas.table import Reading
from pca_server.files.fingerprints import Fingerprint, SampledFingerprint
from pca_server.store.record import Heading, Record
from pca_server.tables.loading import Origin

FORMAT = 2
_MODEL_ARRAYS = ("fitted", "mean", "sd", "axes", "spectrum")
_MODEL_FIGURES = ("total_variance", "effective_rows", "rank")
_CLEANING_ARRAYS = ("columns", "filled_cells", "filled_values")


def write_record(record: Record, path: Path) -> None:
    model, origin, cleaning = record.model, record.origin, record.model.pipeline.cleaning
    names = model.pipeline.column_names
    details = {
        "options": asdict(model.options),
        "column_names": None if isinstance(names, NumberedNames) else list(names),
        "cleaning": {name: value for name, value in vars(cleaning).items() if name not in _CLEANING_ARRAYS},
        **{name: getattr(model, name) for name in _MODEL_FIGURES},
        "solver": asdict(model.solver),
        "ties": model.ties,
        "warnings": [vars(notice) for notice in model.warnings],
        "has_names": record.has_names,
        "label_column": record.label_column,
        "weight_column": record.weight_column,
        "origin": {
            **{name: value for name, value in vars(origin).items() if name not in ("data", "versions")},
            "read": origin.read.model_dump(exclude_none=True),
            "files": [asdict(file) for file in origin.files],
        },
    }
    arrays = {
        **{name: getattr(model, name) for name in _MODEL_ARRAYS},
        **{name: getattr(cleaning, name) for name in _CLEANING_ARRAYS},
        "q_limits": record.q_limits,
        **({} if origin.data is None else {"data": origin.data}),
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("heading.json", json.dumps({"format": FORMAT, **asdict(record.heading)}))
        archive.writestr("model.json", json.dumps(details, default=lambda number: number.item()))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_heading(path: Path) -> Heading:
    with _opened(path) as archive:
        return _heading(archive, path)


def read_folders(path: Path) -> tuple[str, ...] | None:
    """Every format keeps this field, so that a newer model is still confined. None if it is damaged."""
    try:
        with _opened(path) as archive:
            return tuple(map(str, json.loads(archive.read("heading.json"))["folders"]))
    except PcaError:
        return None


def read_record(path: Path) -> Record:
    with _opened(path) as archive:
        heading = _heading(archive, path)
        claim(
            2 * sum(member.file_size for member in archive.infolist()),
            "Opening this model",
            "Refit with fewer components",
        )
        details, members = json.loads(archive.read("model.json")), archive.namelist()

        def array(name: str) -> Any:
            return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)

        options = Options(**details["options"])
        cleaning = Cleaning(**details["cleaning"], **{name: array(name) for name in _CLEANING_ARRAYS})
        names = details["column_names"] or NumberedNames(cleaning.width)
        model = Model(
            options=options,
            pipeline=Pipeline(cleaning, options.preprocess, names),
            solver=SolverReport(**details["solver"]),
            ties=tuple(details["ties"]),
            warnings=tuple(map(_notice, details["warnings"])),
            **{name: details[name] for name in _MODEL_FIGURES},
            **{name: array(name) for name in _MODEL_ARRAYS},
        )
        stored = details["origin"]
        stored.update(read=Reading(**stored["read"]), files=tuple(map(_fingerprint, stored["files"])))
        origin = Origin(**stored, data=array("data") if "data.npy" in members else None)
        if origin.path is None and origin.text is None and origin.data is None:
            raise KeyError("data.npy")
        return Record(
            heading,
            model,
            origin,
            details["has_names"],
            details["label_column"],
            details["weight_column"],
            array("q_limits"),
        )


def _fingerprint(stored: dict[str, Any]) -> Fingerprint:
    return SampledFingerprint(**stored) if "modified_ns" in stored else Fingerprint(**stored)


def _notice(stored: dict[str, Any]) -> Notice:
    return Notice(**{**stored, "components": tuple(stored["components"]), "columns": tuple(stored["columns"])})


def _heading(archive: zipfile.ZipFile, path: Path) -> Heading:
    stored = json.loads(archive.read("heading.json"))
    if (version := stored.pop("format")) > FORMAT:
        raise _NewerFormatError(version)
    return Heading(**{**stored, "model_id": path.stem, "folders": tuple(stored["folders"])})


class _NewerFormatError(Exception):
    pass


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _NewerFormatError as error:
        raise PcaError(
            "model_corrupt",
            f"Model {path.stem} is in format {error.args[0]}, from a newer pca-mcp; this one reads up to format "
            f"{FORMAT}. "
            "Upgrade pca-mcp, or fit the table again.",
        ) from None
    except (FileNotFoundError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, PcaError) and error.code == "too_large":
            raise
        raise PcaError(
            "model_corrupt",
            f"The file of model {path.stem} is damaged. Remove it with pca_delete, and fit the table again.",
        ) from error
