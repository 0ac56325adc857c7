"""Exact principal component analysis, with a verdict on which axes another sample would give."""

from pca_core.errors import PcaError
from pca_core.findings import Finding
from pca_core.fitting import fit, judge
from pca_core.inference.verdict import AxisVerdict
from pca_core.model import Model

__all__ = ["AxisVerdict", "Finding", "Model", "PcaError", "fit", "judge"]
