"""What the checks for suspect values share."""

from collections.abc import Sequence

from pca_core.notices import Notice

# Checks that look at each column's values in turn stop here.
JUDGED_COLUMNS = 300


def suspect(message: str, columns: Sequence[str] = (), **fix: object) -> Notice:
    return Notice("suspect_values", "warning", message, columns=tuple(columns), fix=fix)
