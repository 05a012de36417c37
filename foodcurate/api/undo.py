"""The `Project` methods that undo a run or an annotator's labels."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING

from foodcurate.api.base import ProjectBase

if TYPE_CHECKING:
    from foodcurate.workflows.undo import UndoResult


class UndoMixin(ProjectBase):
    """Undoing changes, or sending their labels to Review. No file is deleted."""

    def undo_run(self, run: int, *, review: bool = False) -> UndoResult:
        """Undo the `run` with this id in `list_runs`, and those that it started, and return the counts.

        With `review`, its labels wait in Review for a verdict instead, and nothing else changes.
        """
        from foodcurate.workflows.undo import review_run, undo_run

        return (review_run if review else undo_run)(self.workspace, run)

    def undo_labels(
        self, annotator: str, *, since: str | date | None = None, review: bool = False
    ) -> UndoResult:
        """Undo the labels of `annotator` or, with `review`, send them to Review, and return the counts.

        `since` is the first date or time to include, in UTC unless it has an offset.
        """
        from foodcurate.workflows.undo import undo_annotator_labels

        return undo_annotator_labels(self.workspace, annotator, since, review=review)
