"""Review queues: labels that need adjudication, each with a reason and candidate labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from foodcurate.core.choices import ReviewQueue, validate_choice
from foodcurate.core.classes import JUNK
from foodcurate.core.splits import TRAIN
from foodcurate.storage import labels, review
from foodcurate.storage.workspace import Workspace

# This fraction of all labels, the least probable, is reviewed even where the model predicts the same label.
LOW_CONFIDENCE_FRACTION = 0.05
MAX_LABEL_ISSUES = 600


@dataclass(frozen=True)
class ReviewItem:
    """A photo that awaits adjudication."""

    id: str
    label: str | None  # The effective label until it is adjudicated.
    reason: str
    choices: list[str]


def list_review_items(workspace: Workspace, queue: ReviewQueue) -> list[ReviewItem]:
    """Return the items of the review queue named `queue`."""
    validate_choice("The queue", queue, ReviewQueue)
    return _QUEUE_LOADERS[queue](workspace)


def _list_disagreements(workspace: Workspace) -> list[ReviewItem]:
    classes = workspace.load_config().class_list
    with workspace.read() as catalog:
        rows = review.load_disagreements(catalog)
    items = []
    for row in rows:
        positive_labels = {
            annotation["label"] for annotation in row["answers"] if annotation["verdict"] == "is"
        }
        descriptions = dict.fromkeys(
            _format_annotation(annotation)
            for annotation in row["answers"]
            if annotation["label"] in positive_labels
        )
        choices = sorted(filter(classes.find_label, positive_labels))
        if row["junk_reason"]:
            descriptions[f"curation: {JUNK} ({row['junk_reason']})"] = None
            choices.append(JUNK)
        items.append(ReviewItem(row["id"], row["label"], "; ".join(descriptions), choices))
    return items


def _format_annotation(annotation: dict[str, Any]) -> str:
    author = "imported" if annotation["method"] == "folder" else annotation["annotator"]
    return f"{author}: {'not ' if annotation['verdict'] == 'is_not' else ''}{annotation['label']}"


def _list_relabel_candidates(workspace: Workspace) -> list[ReviewItem]:
    """Return the photos that may belong to a new class, then those whose label has become a group."""
    groups = workspace.load_config().class_list.groups
    with workspace.read() as catalog:
        candidate_rows = review.load_relabel_candidates(catalog)
        group_labelled_rows = review.load_group_labelled_photos(catalog)

    def rank_leaf_classes(row: dict[str, Any]) -> list[str]:
        suggestion = row["suggestion"] if row["split"] == TRAIN else None
        return sorted(groups.get(row["label"], ()), key=lambda leaf: leaf != suggestion)[:3]

    return [
        ReviewItem(row["id"], row["label"], f"may be {row['claimant']}", [row["claimant"]])
        for row in candidate_rows
    ] + [
        ReviewItem(row["id"], None, f"{row['label']}, but which?", rank_leaf_classes(row))
        for row in group_labelled_rows
    ]


def _list_label_issues(workspace: Workspace) -> list[ReviewItem]:
    from foodcurate.inference.label_issues import find_label_issues

    classes = workspace.load_config().class_list
    with workspace.read() as catalog:
        low_confidence_count = LOW_CONFIDENCE_FRACTION * labels.count_labels_since(catalog, 0)
    items = []
    for rank, row in enumerate(find_label_issues(workspace, MAX_LABEL_ISSUES, for_review=True), 1):
        label = classes.find_label(row["label"])
        model_disagrees = row["suggestion"] != label
        if model_disagrees or rank <= low_confidence_count:
            reason = f"{'looks like' if model_disagrees else 'may be'} {row['rival']}"
            items.append(ReviewItem(row["id"], label, reason, [row["rival"]]))
    return items


_QUEUE_LOADERS: dict[str, Callable[[Workspace], list[ReviewItem]]] = {
    "disagreements": _list_disagreements,
    "sent-back": _list_relabel_candidates,
    "suspects": _list_label_issues,
}
