"""Between a record and the schema of its file."""

from collections.abc import Iterable
from typing import Any

from pca_core.decomposition import Dependence
from pca_core.inference.baseline import Baseline
from pca_core.inference.verdict import AxisVerdict, Verdict
from pca_core.model import Model
from pca_core.names import NumberedNames
from pca_core.options import Options
from pca_core.solvers.solution import SolverReport
from pca_core.steps.chain import Chain
from pca_core.steps.changes import Changes
from pca_core.steps.cleaning import KeepRows
from pca_core.steps.coding import CodedColumns
from pca_core.steps.counts import Hellinger, LogCounts
from pca_core.steps.imputation import FillCells
from pca_core.steps.indicators import Indicators
from pca_core.steps.logged_columns import LogColumns
from pca_core.steps.profiles import Profiles, WeighByTotal
from pca_core.steps.selection import KeepFilledColumns, KeepVaryingColumns
from pca_core.steps.step import Step
from pca_core.steps.transforms import Derivative, Logarithm, NormaliseRows
from pca_schemas.table import Reading
from pca_server.files.fingerprints import Fingerprint, SampledFingerprint
from pca_server.store import schema
from pca_server.store.migrations import Arrays
from pca_server.store.record import Record
from pca_server.tables.origin import Origin
from pca_server.wording.worded import Worded

_STEPS: dict[type[Step], type[schema.Stored]] = {
    KeepFilledColumns: schema.KeepFilledColumns,
    KeepRows: schema.KeepRows,
    Logarithm: schema.Logarithm,
    LogColumns: schema.LogColumns,
    LogCounts: schema.LogCounts,
    Hellinger: schema.Hellinger,
    Derivative: schema.Derivative,
    Changes: schema.Changes,
    Indicators: schema.Indicators,
    WeighByTotal: schema.WeighByTotal,
    Profiles: schema.Profiles,
    FillCells: schema.FillCells,
    NormaliseRows: schema.NormaliseRows,
    KeepVaryingColumns: schema.KeepVaryingColumns,
}


def to_stored(record: Record) -> tuple[schema.Model, Arrays]:
    model, origin, names = record.model, record.origin, record.model.chain.given_names
    arrays = {"axes": model.axes, "spectrum": model.spectrum}
    arrays |= {f"baseline/{name}": getattr(record.baseline, name) for name in schema.Baseline.arrays}
    arrays |= {f"columns/{name}": getattr(model.columns, name) for name in schema.Columns.arrays}
    for place, step in enumerate(model.chain.steps):
        arrays |= {f"steps/{place}/{name}": getattr(step, name) for name in _STEPS[type(step)].arrays}
    if origin.data is not None:
        arrays["data"] = origin.data
    stored = schema.Model(
        made_by=record.made_by,
        options=_taken(schema.Options, model.options),
        steps=tuple(_taken(_STEPS[type(step)], step) for step in model.chain.steps),
        columns=schema.Columns(
            given_names=None if isinstance(names, NumberedNames) else list(names),
            n_given=len(names),
            sd_power=model.columns.sd_power,
        ),
        n_rows=model.n_rows,
        effective_rows=model.effective_rows,
        total_variance=model.total_variance,
        rank=model.rank,
        solver=_taken(schema.Solver, model.solver),
        ties=model.ties,
        rising=model.rising,
        baseline=_taken(schema.Baseline, record.baseline),
        dependence=None if model.dependence is None else _taken(schema.Dependence, model.dependence),
        verdict=None if record.verdict is None else stored_verdict(record.verdict),
        warnings=tuple(_taken(schema.Notice, warning) for warning in record.warnings),
        axis_notes=tuple(_taken(schema.Notice, note) for note in record.axis_notes),
        has_names=record.has_names,
        label_column=record.label_column,
        weight_column=record.weight_column,
        origin=_stored_origin(schema.Origin, origin),
    )
    return stored, arrays


def from_stored(heading: schema.Heading, stored: schema.Model, arrays: Arrays) -> Record:
    names = stored.columns.given_names or NumberedNames(stored.columns.n_given)
    chain = Chain(names, tuple(_step(step, f"steps/{place}/", arrays) for place, step in enumerate(stored.steps)))
    by_column = {name: arrays[f"columns/{name}"] for name in schema.Columns.arrays}
    of_baseline = {name: arrays[f"baseline/{name}"] for name in schema.Baseline.arrays}
    model = Model(
        chain=chain,
        columns=CodedColumns(
            chain.names, chain.sources, sd_power=stored.columns.sd_power, share_factor=chain.share_factors, **by_column
        ),
        axes=arrays["axes"],
        spectrum=arrays["spectrum"],
        total_variance=stored.total_variance,
        rank=stored.rank,
        solver=SolverReport(**dict(stored.solver)),
        has_rows=stored.options.input_kind == "rows",
        n_rows=stored.n_rows,
        effective_rows=stored.effective_rows,
        ddof=stored.options.ddof,
        options=Options(**dict(stored.options)),
        ties=stored.ties,
        rising=stored.rising,
        dependence=None if stored.dependence is None else Dependence(**dict(stored.dependence)),
    )
    return Record(
        heading,
        model,
        None if stored.verdict is None else loaded_verdict(stored.verdict),
        tuple(Worded(**dict(warning)) for warning in stored.warnings),
        _origin(stored.origin, arrays),
        stored.has_names,
        stored.label_column,
        stored.weight_column,
        Baseline(alarm_inflation=stored.baseline.alarm_inflation, **of_baseline),
        stored.made_by,
        tuple(Worded(**dict(note)) for note in stored.axis_notes),
    )


def stored_verdict(verdict: Verdict) -> tuple[schema.AxisVerdict, ...]:
    return tuple(_taken(schema.AxisVerdict, axis) for axis in verdict)


def loaded_verdict(stored: Iterable[schema.AxisVerdict]) -> Verdict:
    return tuple(AxisVerdict(**dict(axis)) for axis in stored)


def _taken(kind: type[schema.Stored], source: object, **given: Any) -> Any:
    """The schema says which fields are stored, so a new attribute of the code cannot slip into the file."""
    own = {name: getattr(source, name) for name in kind.model_fields if hasattr(source, name)}
    return kind(**{**own, **given})


def _step(stored: schema.Stored, prefix: str, arrays: Arrays) -> Step:
    kind = next(step for step, own in _STEPS.items() if own is type(stored))
    return kind(**stored.model_dump(exclude={"kind"}), **{name: arrays[prefix + name] for name in stored.arrays})


def _stored_origin(kind: type[schema.Stored], origin: Origin) -> Any:
    given = {
        "read": _taken(schema.Read, origin.read),
        "files": tuple(_taken(schema.File, file) for file in origin.files),
    }
    if kind is schema.Origin:
        given["annotations"] = origin.annotations and _stored_origin(schema.Annotations, origin.annotations)
    return _taken(kind, origin, **given)


def _origin(stored: schema.Origin | schema.Annotations, arrays: Arrays) -> Origin:
    files = tuple(
        Fingerprint(file.path, file.size, file.digest) if file.modified_ns is None else SampledFingerprint(**dict(file))
        for file in stored.files
    )
    own = {**dict(stored), "read": Reading(**dict(stored.read)), "files": files}
    if isinstance(stored, schema.Origin):
        own["annotations"] = stored.annotations and _origin(stored.annotations, arrays)
        own["data"] = arrays["data"] if stored.path is None and stored.text is None else None
    return Origin(**own)
