"""The `Project` methods that select photos to label, and record and review labels."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase, validate_result_count
from foodcurate.core.choices import ReviewQueue
from foodcurate.core.errors import FoodcurateError

if TYPE_CHECKING:
    from foodcurate.core.tables.frames import DataFrame
    from foodcurate.labelling.accounts import Accounts
    from foodcurate.labelling.agreement import AgreementReport
    from foodcurate.labelling.auto_accept import AcceptResult
    from foodcurate.labelling.review import ReviewItem
    from foodcurate.workflows.label_files import LabelResult


class LabellingMixin(ProjectBase):
    """Active learning, label recording, review, auto-accept and annotator accounts."""

    def next(
        self,
        n: int = 30,
        *,
        held_out: bool = False,
        annotator: str | None = None,
        probabilities: object = None,
    ) -> list[dict[str, Any]]:
        """Return rows for the `n` most informative training photos, or for random `held_out` ones.

        With `annotator`, they are kept for that person for a week, and other people's are left out.
        `probabilities` ranks by your own model: an array like `get_probabilities()`, or a table with an `id`
        column and a column for each class, or the path of either.
        """
        from foodcurate.api.notebook import PhotoRows
        from foodcurate.workflows.labelling import select_next_photos

        validate_result_count(n)
        rows = select_next_photos(
            self.workspace, n, held_out=held_out, annotator=annotator, probabilities=probabilities
        )
        return PhotoRows(rows, self.workspace)

    def label(
        self,
        labels: str | Path | Mapping[str, str] | DataFrame,
        *,
        annotator: str | None = None,
        scripted: bool = False,
        verdict: bool = False,
    ) -> int:
        """Pass `labels`, `annotator`, `scripted` and `verdict` to `record_labels`, and return the count."""
        return self.record_labels(labels, annotator=annotator, scripted=scripted, verdict=verdict).labels

    def record_labels(
        self,
        labels: str | Path | Mapping[str, str] | DataFrame,
        *,
        annotator: str | None = None,
        scripted: bool = False,
        verdict: bool = False,
    ) -> LabelResult:
        """Record `labels`, and return their count and that of the disputed ones.

        `labels` maps photo ids to classes, or is a file, DataFrame or Arrow table with `id` and `label`.
        They are attributed to `annotator`. Set `scripted` if a program chose them, or `verdict` if they are
        a reviewer's adjudication. Only a verdict replaces another person's label.
        """
        from foodcurate.core.tables.frames import read_table_argument
        from foodcurate.workflows.label_files import record_labels

        if scripted and verdict:
            raise FoodcurateError("Only a person gives a verdict, so it cannot be scripted.")
        source = labels if isinstance(labels, Mapping) else read_table_argument(labels)
        return record_labels(
            self.workspace, source, annotator, "scripted" if scripted else "review" if verdict else "csv"
        )

    def review(self, queue: ReviewQueue = "disagreements") -> list[ReviewItem]:
        """Return the labels that need a verdict in `queue`: "disagreements", "sent-back" or "suspects"."""
        from foodcurate.api.notebook import ReviewItems
        from foodcurate.workflows.review import list_review_items

        return ReviewItems(list_review_items(self.workspace, queue, curate=True), self.workspace)

    def team(self) -> AgreementReport:
        """Return inter-annotator agreement, and each annotator's label count, speed and accuracy."""
        from foodcurate.labelling.agreement import compute_agreement

        return compute_agreement(self.workspace)

    def accounts(self) -> Accounts:
        """Return the store of the app's accounts, which has `all`, `add`, `change` and `remove`."""
        from foodcurate.labelling.accounts import Accounts

        return Accounts(self.workspace)

    def suspects(
        self, n: int = 30, *, include_held_out: bool = False, probabilities: object = None
    ) -> list[dict[str, Any]]:
        """Return rows for the `n` training labels that are most likely wrong.

        `include_held_out` adds validation and test labels. Correcting only those inflates measured accuracy.
        `probabilities` are your own model's, as `next` takes them. They should be out of fold.
        """
        from foodcurate.api.notebook import PhotoRows
        from foodcurate.workflows.labelling import find_suspect_labels

        validate_result_count(n)
        rows = find_suspect_labels(
            self.workspace, n, include_held_out=include_held_out, probabilities=probabilities
        )
        return PhotoRows(rows, self.workspace)

    def accept(self, precision: float | None = None, *, min_confidence: float | None = None) -> AcceptResult:
        """Audit the suggestions of at least `min_confidence`, and return the audit's stage and counts.

        The first call draws a sample. Once that is labelled, a second call accepts the other suggestions as
        machine labels if the sample shows that they reach `precision`.
        """
        from foodcurate.workflows.labelling import accept_suggestions

        return accept_suggestions(self.workspace, precision, min_confidence)

    def undo_accept(self) -> int:
        """Cancel the open audit and return 0, or else undo the last accepted labels and return how many."""
        from foodcurate.labelling.auto_accept import undo_auto_accept

        return undo_auto_accept(self.workspace)

    def label_history(self) -> list[dict[str, Any]]:
        """Return every event of the label log, oldest first."""
        from foodcurate.workflows.photos import list_label_events

        return list_label_events(self.workspace)
