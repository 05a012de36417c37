"""Writes the model card that goes beside an exported model."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.licences import Licence, parse_licence
from foodcurate.core.metrics import ClassificationMetrics, FrozenBenchmark, compute_wilson_interval
from foodcurate.core.reports import render_report
from foodcurate.core.splits import TRAIN
from foodcurate.export.options import ExportOptions
from foodcurate.export.selection import select_photos
from foodcurate.export.versions import DatasetVersion
from foodcurate.inference.classifier import Classifier
from foodcurate.storage.pipeline_state import ModelProvenance

CARD_MARKER = "<!-- A model card, which `foodcurate export-model` overwrites. -->"


@dataclass(frozen=True)
class ModelCard:
    """What the card states of `classifier`."""

    classifier: Classifier
    base_model: str
    base_licence: str | None
    provenance: ModelProvenance | None  # None for a model that predates it.
    version: DatasetVersion | None  # None if it learned from no label, or the version is not known.
    test: ClassificationMetrics | None
    scripted_count: int  # Of the labels behind `test`, those that a program made.
    frozen: FrozenBenchmark | None


def write_model_card(card: ModelCard, path: Path, model_file_name: str) -> None:
    """Write `card` to `path` as Markdown, with code that runs the file `model_file_name`."""
    labels = card.classifier.labels
    render_report(
        path,
        "model_card.md",
        **vars(card),
        marker=CARD_MARKER,
        unknown_classes=set(labels[:-2]) - {labels[index] for index in card.classifier.known_labels},
        recall_intervals={
            name: compute_wilson_interval(round(metrics.recall * metrics.photos), metrics.photos)
            for name, metrics in (card.test.classes if card.test else {}).items()
        },
        licence_counts=_count_training_licences(card.version).most_common() if card.version else [],
        file_name_literal=repr(model_file_name),
    )


def _count_training_licences(version: DatasetVersion) -> Counter[Licence]:
    photos, _ = select_photos(version, ExportOptions(machine_labels=True), include_unlabelled=False)
    return Counter(
        parse_licence(photo.credited_origin["licence"]) for photo in photos if photo.split == TRAIN
    )
