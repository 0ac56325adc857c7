"""The projection as NumPy arrays, so that scores can be had without this server."""

from pathlib import Path
from typing import Any

import numpy as np

from pca_core.arrays import Array, pick
from pca_core.model import Model
from pca_core.steps.counts import LogCounts
from pca_core.steps.transforms import Derivative
from pca_server.wording.steps import step_sentences


def write_projection(model: Model, components: Array, path: Path) -> None:
    """After the steps, scores = ((x − mean) / divisor) @ components.T. Nothing needs unpickling."""
    chain, columns = model.chain, model.columns
    parameters: dict[str, Any] = {}
    if counts := chain.find(LogCounts):
        parameters["row_total"] = np.array(counts.total)
    if derivative := chain.find(Derivative):
        parameters["window"] = np.array(derivative.window)
    with path.open("wb") as file:
        np.savez(
            file,
            columns=np.array(list(columns.names), str),
            mean=columns.centre,
            divisor=columns.divisor,
            components=components,
            steps=np.array(step_sentences(model, len(chain.given_names)), str),
            # A step on whole rows takes more columns than are left for the projection.
            input_columns=np.array(pick(chain.given_names, chain.for_new_rows.needed), str),
            **parameters,
        )
