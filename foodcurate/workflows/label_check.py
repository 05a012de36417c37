"""Counts the labels that look wrong after an import."""

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.label_check import LabelCheck
from foodcurate.core.progress import log_message
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import curate_small_backlog, update_label_check


def check_imported_labels(workspace: Workspace) -> LabelCheck | None:
    """Curate and check the labels if few photos await curation, or else leave that to `curate`.

    Return None if there are too few labels to check. A failure is logged, since the import has succeeded.
    """
    try:
        if curate_small_backlog(workspace):
            return update_label_check(workspace)
    except FoodcurateError as error:
        log_message(f"The labels could not be checked: {error}")
    return LabelCheck(None)
