"""Inter-annotator agreement, and each annotator's accuracy and throughput."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from foodcurate.core.display import Displayable
from foodcurate.storage import annotator_statistics
from foodcurate.storage.workspace import Workspace

MIN_TIMED_SECONDS = 10  # Less recorded time than this gives no throughput estimate.

type AnnotationRow = dict[str, Any]
type AnnotationPair = tuple[AnnotationRow, AnnotationRow]


@dataclass(frozen=True)
class AnnotatorStatistics:
    """One annotator's label count, throughput, agreement and accuracy."""

    name: str
    labels: int
    per_hour: int | None  # Labels per hour in the app, excluding idle time.
    shared: int  # Annotation pairs in which this annotator is compared with another.
    agreement: float | None  # The fraction of those pairs that agree.
    known: int  # Annotations of gold photos, which a reviewer or an import labelled.
    accuracy: float | None  # The fraction of those annotations that are correct.


@dataclass(frozen=True)
class AgreementReport(Displayable):
    """Agreement over the photos that several annotators labelled, and per-annotator statistics."""

    shared: int  # Photos with comparable annotations from several annotators.
    agreement: float | None  # The fraction of those photos that are unanimous.
    kappa: float | None  # Chance-corrected pairwise agreement, as in Fleiss's kappa.
    people: list[AnnotatorStatistics]


def compute_agreement(workspace: Workspace) -> AgreementReport:
    """Return the agreement and per-annotator statistics of the annotation log of `workspace`."""
    with workspace.read() as catalog:
        annotations_by_photo = annotator_statistics.load_overlapping_annotations(catalog)
        gold_counts = annotator_statistics.score_gold_answers(catalog)
        activity_rows = annotator_statistics.load_annotator_activity(catalog)
    pairs_by_photo = [pairs for rows in annotations_by_photo if (pairs := _list_comparable_pairs(rows))]
    all_pairs = [pair for pairs in pairs_by_photo for pair in pairs]
    pair_counts = Counter(row["annotator"] for pair in all_pairs for row in pair)
    agreeing_counts = Counter(row["annotator"] for pair in all_pairs if _is_agreement(pair) for row in pair)

    def summarise_annotator(activity: dict[str, Any]) -> AnnotatorStatistics:
        name, seconds = activity["annotator"], activity["seconds"] or 0
        correct_count, gold_count = gold_counts.get(name, (0, 0))
        per_hour = round(3600 * activity["timed_labels"] / seconds) if seconds >= MIN_TIMED_SECONDS else None
        return AnnotatorStatistics(
            name=name,
            labels=activity["labels"],
            per_hour=per_hour,
            shared=pair_counts[name],
            agreement=_compute_fraction(agreeing_counts[name], pair_counts[name]),
            known=gold_count,
            accuracy=_compute_fraction(correct_count, gold_count),
        )

    unanimous_count = sum(all(map(_is_agreement, pairs)) for pairs in pairs_by_photo)
    return AgreementReport(
        shared=len(pairs_by_photo),
        agreement=_compute_fraction(unanimous_count, len(pairs_by_photo)),
        kappa=_compute_kappa(all_pairs),
        people=[summarise_annotator(activity) for activity in activity_rows],
    )


def _list_comparable_pairs(annotations: Sequence[AnnotationRow]) -> list[AnnotationPair]:
    """Return the pairs that agree or disagree. "Not dosa" and "idli" do neither, so they are omitted."""
    return [
        (first, second)
        for first, second in combinations(annotations, 2)
        if first["label"] == second["label"] or first["verdict"] == second["verdict"] == "is"
    ]


def _get_category(annotation: AnnotationRow) -> tuple[str, str]:
    return annotation["verdict"], annotation["label"]


def _is_agreement(pair: AnnotationPair) -> bool:
    return _get_category(pair[0]) == _get_category(pair[1])


def _compute_kappa(pairs: Sequence[AnnotationPair]) -> float | None:
    category_counts = Counter(_get_category(annotation) for pair in pairs for annotation in pair)
    if len(category_counts) < 2:
        return None
    observed_agreement = sum(map(_is_agreement, pairs)) / len(pairs)
    expected_agreement = sum((count / category_counts.total()) ** 2 for count in category_counts.values())
    return round((observed_agreement - expected_agreement) / (1 - expected_agreement), 4)


def _compute_fraction(numerator: int, denominator: int) -> float | None:
    return round(numerator / denominator, 4) if denominator else None
