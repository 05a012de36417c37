"""The `Project` method that evaluates a model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from foodcurate.api.base import ProjectBase, resolve_optional_path
from foodcurate.core.choices import Split, UnknownLabels

if TYPE_CHECKING:
    from foodcurate.workflows.evaluation.results import EvaluationResult


class EvaluationMixin(ProjectBase):
    """Evaluation on labelled photos that are not in the project."""

    def evaluate_model(
        self,
        path: str | Path,
        *,
        model: int | str | None = None,
        baseline: int | str | Path | None = None,
        labels: str | Path | None = None,
        split: Split | None = None,
        by: str | Sequence[str] = (),
        unknown_classes: UnknownLabels = "skip",
        out: str | Path | None = None,
    ) -> EvaluationResult:
        """Return the metrics of `model` on the labelled photos in `path`, which do not join the project.

        `path` and the label file `labels` are read as by `import_photos`, and `split` selects one of their
        splits. `model` is a number or "suggester", by default the model that `predict` uses. `baseline` is
        another model to compare it with, or a table of predictions. `by` names columns to break the accuracy
        down by. `unknown_classes` is the policy for a label that names no class. `out` is the HTML report.
        """
        from foodcurate.workflows.evaluation.outside_photos import evaluate_model

        return evaluate_model(
            self.workspace,
            Path(path),
            model=model,
            baseline=baseline,
            label_file=Path(labels) if labels else None,
            split=split,
            column_names=[by] if isinstance(by, str) else by,
            unknown_classes=unknown_classes,
            report_path=resolve_optional_path(out),
        )
