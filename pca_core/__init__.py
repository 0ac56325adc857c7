"""Exact principal component analysis, with warnings where the answer should not be interpreted."""

from pca_core.errors import PcaError
from pca_core.fitting import fit
from pca_core.model import Model
from pca_core.notices import Notice

__all__ = ["Model", "Notice", "PcaError", "fit"]
