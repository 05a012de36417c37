"""Active learning, label-issue detection and auto-accept, over freshly curated photos."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from foodcurate.core.arrays import FloatArray, IndexArray
from foodcurate.core.errors import FoodcurateError
from foodcurate.inference.active_learning.queue import list_held_out_photos, select_informative_photos
from foodcurate.labelling.leases import LeaseStore
from foodcurate.labelling.unnamed_clusters import UnnamedCluster, list_unnamed_clusters
from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import run_curation

if TYPE_CHECKING:
    from foodcurate.labelling.auto_accept import AcceptResult


def select_next_photos(
    workspace: Workspace,
    photo_count: int,
    *,
    held_out: bool,
    annotator: str | None = None,
    probabilities: object = None,
) -> list[dict[str, Any]]:
    """Curate, then return the `photo_count` most informative training photos, or random `held_out` ones.

    With `annotator`, they are leased, and those that another annotator holds are omitted. `probabilities`,
    as `load_user_probabilities` takes them, replace the suggester's in the ranking.
    """
    if held_out and probabilities is not None:
        raise FoodcurateError("Held-out photos come in random order, so they take no probabilities.")
    run_curation(workspace)
    predict = _load_probabilities(workspace, probabilities)

    def list_informative_photos(count: int) -> list[dict[str, Any]]:
        photo_indices = [row["serial"] for row in select_informative_photos(workspace, count, predict)]
        with workspace.read() as catalog:
            return photos.load_listing_rows(catalog, photo_indices)

    list_rows = partial(list_held_out_photos, workspace) if held_out else list_informative_photos
    if not annotator:
        return list_rows(photo_count)
    return LeaseStore(workspace).lease_rows(
        annotator, "held out" if held_out else "train", photo_count, list_rows
    )


def find_suspect_labels(
    workspace: Workspace, photo_count: int, *, include_held_out: bool = False, probabilities: object = None
) -> list[dict[str, Any]]:
    """Curate, then return the `photo_count` likeliest wrong labels, held-out ones if `include_held_out`.

    `probabilities`, as `load_user_probabilities` takes them, replace the out-of-fold predictions.
    """
    from foodcurate.inference.label_issues import find_label_issues  # Imports scikit-learn.

    run_curation(workspace)
    predict = _load_probabilities(workspace, probabilities)
    return find_label_issues(
        workspace, photo_count, include_held_out=include_held_out, predict_probabilities=predict
    )


def find_clusters_to_name(workspace: Workspace) -> list[UnnamedCluster]:
    """Curate, then return the clusters that no known class name fits."""
    run_curation(workspace)
    return list_unnamed_clusters(workspace)


def accept_suggestions(
    workspace: Workspace, precision: float | None, min_confidence: float | None
) -> AcceptResult:
    """Curate, then open or conclude an audit for `precision` of the suggestions above `min_confidence`."""
    from foodcurate.labelling.auto_accept import run_auto_accept  # Imports scipy.stats.

    run_curation(workspace)
    return run_auto_accept(workspace, precision, min_confidence)


def _load_probabilities(workspace: Workspace, source: object) -> Callable[[IndexArray], FloatArray] | None:
    if source is None:
        return None
    from foodcurate.inference.user_probabilities import load_user_probabilities  # Imports the table readers.

    return load_user_probabilities(workspace, source)
