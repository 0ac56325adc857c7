"""The rotated figures of pca_describe."""

from dataclasses import dataclass

import numpy as np

from pca_core.arrays import Array, pick, ratio
from pca_core.inference.evidence import Evidence
from pca_core.interpretation.rotation import Rotation
from pca_core.interpretation.scales import scales, sorted_pattern
from pca_core.interpretation.variables import telling_order
from pca_core.phrases import clip
from pca_schemas import describe as schema
from pca_server.analysis import Analysis
from pca_server.reports.common import shown
from pca_server.reports.other_columns import MOST_LEVELS_LISTED, MOST_NUMBERS_LISTED, Relating
from pca_server.wording.describe import rotated_sentences

# A questionnaire's pattern is read as a whole.
_WHOLE_PATTERN, _LISTED_ITEMS = 60, 30


@dataclass(frozen=True)
class Rotated:
    rotation: Rotation
    relating: Relating


def rotation_report(analysis: Analysis, rotated: Rotated, count: int, page: Array | None) -> schema.Rotation:
    """On the first `count` rotated axes; and on the variables of `page`, if the caller chose any."""
    model, rotation, axes = analysis.model, rotated.rotation, np.arange(count)
    columns = model.columns
    if page is None:
        page = sorted_pattern(rotation, columns)
        if len(page) > _WHOLE_PATTERN:
            page = page[np.isin(page, telling_order(rotation.loadings[axes], analysis.ordering)[:_WHOLE_PATTERN])]
    communalities = np.minimum(ratio(rotation.common_variance, columns.spread**2), 1)
    # Levels of one category exclude each other, so they make no scale.
    found = scales(rotation, columns, None if columns.has_shares else Evidence(model, analysis.rows).covariance)[:count]
    return schema.Rotation(
        method=rotation.method,
        variance=rotation.variance[axes].tolist(),
        variance_ratio=np.clip(rotation.variance[axes] / model.total_variance, 0, 1).tolist(),
        sentences=rotated_sentences(model, rotation, analysis.ordering, count),
        loadings=[
            schema.RotatedVariable(
                name=clip(columns.names[column]),
                loading=rotation.loadings[axes, column].tolist(),
                communality=communalities[column],
            )
            for column in page.tolist()
        ],
        factor_correlations=rotation.correlations[:count, :count].round(12).tolist(),
        scales=[
            schema.Scale(
                axis=f"RC{number}",
                items=shown(pick(columns.names, scale.items[:_LISTED_ITEMS])),
                reversed=shown(pick(columns.names, scale.items[scale.is_reversed][:_LISTED_ITEMS])) or None,
                alpha=scale.alpha,
            )
            for number, scale in enumerate(found, 1)
        ],
        supplementary=rotated.relating.supplementary(axes, axes)[:MOST_NUMBERS_LISTED],
        categories=rotated.relating.levels(axes)[:MOST_LEVELS_LISTED],
    )
