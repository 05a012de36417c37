"""Counts a project's photos and labels, and recommends the next command."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.label_check import LabelCheck
from foodcurate.core.progress import log_message
from foodcurate.core.splits import SPLITS, TRAIN
from foodcurate.storage import audits, label_checks, labels, models, photos, pipeline_state, review
from foodcurate.storage.cache_keys import is_curated
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.class_counts import compute_class_counts
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace
from foodcurate.training.readiness import find_trainable_classes

if TYPE_CHECKING:
    from foodcurate.labelling.advice import LabellingAdvice
    from foodcurate.workflows.evaluation.headline import Headline

MIN_NEW_LABELS_TO_RETRAIN = 200  # Applies only while some photos are unlabelled.


@dataclass(frozen=True)
class ProjectStatus(Displayable):
    """Photo counts by state, split and class, the current model, and the recommended `next` command."""

    project: str
    photos: int
    uncurated: int
    active: int
    duplicates: int
    rejected: dict[str, int]  # Photo counts by reason.
    labelled: int
    unlabelled: int
    conflicts: int  # Unlabelled because annotators, or the labels of duplicates, disagree.
    sent_back: int  # Labels that may belong to a new or nested class.
    label_methods: dict[str, int]
    unknown_labels: dict[str, int]  # Labels of classes that are no longer in the list.
    splits: dict[str, dict[str, int]]
    classes: dict[str, dict[str, int]]
    trainable: bool  # Whether enough classes have labels for a retrain.
    model: dict[str, Any] | None
    audit: dict[str, Any] | None
    export: str | None
    next: str
    unknown_names: list[str]  # Classes whose names the embedder does not know.
    label_check: LabelCheck | None
    predictor: str  # The model that `predict` uses: "suggester", or "model N".
    # These two are None until there are labels on curated photos.
    accuracy: Headline | None = None
    advice: LabellingAdvice | None = None


def compute_status(workspace: Workspace) -> ProjectStatus:
    """Return the status of the project in `workspace`, without curating it."""
    status = count_project(workspace)
    embedding_file = VectorFile(workspace, workspace.load_config().curate.embedder)
    if not status.labelled or status.uncurated == status.photos or not embedding_file.read_shape()[0]:
        return status
    from foodcurate.workflows.evaluation.headline import load_figures

    try:
        headline, advice = load_figures(workspace, status.splits)
        return replace(status, predictor=headline.model, accuracy=headline, advice=advice)
    except FoodcurateError as error:  # Such as a model that cannot be downloaded. The counts still hold.
        log_message(f"The accuracy could not be measured: {error}")
        return status


def count_project(workspace: Workspace) -> ProjectStatus:
    """Return `compute_status` without `accuracy` and `advice`, which need a model."""
    config = workspace.load_config()
    current_model = models.load_current_model(workspace)
    with workspace.read() as catalog:
        count_rows = photos.count_photos_by_state(catalog)
        totals = photos.load_totals(catalog)
        model_report = None
        if current_model:
            model_report = models.load_model_report(catalog, current_model.number) or {}
            model_report |= {"weight": current_model.weight, "predicts": current_model.predicts}
        unknown_names = pipeline_state.UNKNOWN_NAMES.load(catalog)
        label_check = label_checks.load_label_check(catalog)
        open_audit = _load_open_audit(catalog)
        is_up_to_date = is_curated(catalog, config)
        sent_back_count = review.count_relabel_candidates(catalog)
        last_retrain = pipeline_state.LAST_RETRAIN.load(catalog)
        trained_log_length = last_retrain.log_length if last_retrain else 0
        new_label_count = labels.count_labels_since(catalog, trained_log_length)

    active_rows = [
        row | {"class": config.class_list.find_label(row["label"] or "")}
        for row in count_rows
        if row["state"] == "active"
    ]
    labelled_rows = [row for row in active_rows if row["label"]]
    state_counts = _count_photos_by(count_rows, "state")
    labelled_count = _count_photos_by(labelled_rows, "class").total()
    unlabelled_count = state_counts["active"] - labelled_count
    training_counts = _count_photos_by((row for row in labelled_rows if row["split"] == TRAIN), "class")
    is_trainable = bool(find_trainable_classes({name: training_counts[name] for name in config.targets}))
    min_new_labels = max(MIN_NEW_LABELS_TO_RETRAIN, trained_log_length / 4) if unlabelled_count else 1

    if not totals.photos:
        next_command = "foodcurate crawl --source commons --limit 200"
    elif not is_up_to_date:
        next_command = "foodcurate curate"
    elif open_audit:
        next_command = "foodcurate ui" if open_audit["waiting"] else "foodcurate accept"
    elif sent_back_count:
        next_command = "foodcurate ui"
    elif new_label_count >= min_new_labels and is_trainable:
        next_command = "foodcurate retrain"
    else:
        next_command = "foodcurate ui" if unlabelled_count else "foodcurate crawl --source recipes"

    rejected_counts = _count_photos_by((row for row in count_rows if row["state"] == "rejected"), "reason")
    active_by_split = _count_photos_by(active_rows, "split")
    labelled_by_split = _count_photos_by(labelled_rows, "split")
    last_export_number = workspace.find_last_export_number()
    return ProjectStatus(
        project=str(workspace.project_directory),
        photos=totals.photos,
        uncurated=totals.photos - totals.curated,
        active=state_counts["active"],
        duplicates=state_counts["duplicate"],
        rejected=dict(rejected_counts.most_common()),
        labelled=labelled_count,
        unlabelled=unlabelled_count,
        conflicts=_count_photos_by(active_rows, "conflict")[True],
        sent_back=sent_back_count,
        label_methods=dict(_count_photos_by(labelled_rows, "method")),
        unknown_labels=dict(_count_photos_by((row for row in labelled_rows if not row["class"]), "label")),
        splits={
            split: {"photos": active_by_split[split], "labelled": labelled_by_split[split]}
            for split in SPLITS
        },
        classes=compute_class_counts(count_rows, config),
        trainable=is_trainable,
        model=model_report,
        audit=open_audit,
        export=str(workspace.get_export_directory(last_export_number)) if last_export_number else None,
        next=next_command,
        unknown_names=unknown_names,
        label_check=label_check,
        predictor=f"model {current_model.number}"
        if current_model and current_model.predicts
        else "suggester",
    )


def _load_open_audit(catalog: Catalog) -> dict[str, Any] | None:
    """Return the open audit's settings, and in `waiting` how many of its sampled photos are unlabelled."""
    settings = pipeline_state.OPEN_AUDIT.load(catalog)
    return asdict(settings) | {"waiting": len(audits.find_pending_sample(catalog))} if settings else None


def _count_photos_by(count_rows: Iterable[Mapping[str, Any]], column: str) -> Counter[Any]:
    photo_counts: Counter[Any] = Counter()
    for row in count_rows:
        photo_counts[row[column]] += row["photos"]
    return photo_counts
