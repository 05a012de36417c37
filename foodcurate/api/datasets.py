"""The `Project` methods that import, export and diff datasets."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase, resolve_path
from foodcurate.core.choices import Split, UnknownClasses
from foodcurate.core.photo_filter import PhotoFilter, list_values, split_comma_separated

if TYPE_CHECKING:
    from foodcurate.core.tables.frames import DataFrame
    from foodcurate.export.diff import DatasetDiff
    from foodcurate.export.exporter import ExportResult
    from foodcurate.ingestion.importer import ImportResult
    from foodcurate.workflows.imports import UndoImportResult


class DatasetsMixin(ProjectBase):
    """Dataset import and export, and differences between versions."""

    def import_photos(
        self,
        path: str | Path | DataFrame,
        *,
        labels_from_folders: bool = False,
        labels: str | Path | DataFrame | None = None,
        unlabelled: bool = False,
        unknown_classes: UnknownClasses = "fail",
        split: Split | None = None,
        author: str | None = None,
        licence: str | None = None,
        check_labels: bool = False,
        group_by: str | None = None,
    ) -> ImportResult:
        """Import `path`, and return the counts of new photos and labels, and the files that were skipped.

        `path` is a directory, an archive, an export, or a table or Label Studio file that names photos. It
        may also be a DataFrame or an Arrow table with a column of paths, or of this project's photo ids.
        Labels come from directory names with `labels_from_folders`, or from the table `labels`; `unlabelled`
        ignores the dataset's own. `unknown_classes` is the policy for a label that names no class.
        `split`, `author` and `licence` apply to every photo. With `check_labels`, a small import is curated
        at once, and the result's `label_check` counts the labels that look wrong.
        A table's other columns stay with its photos, and those with one value of `group_by` share a split.
        """
        from foodcurate.core.tables.frames import read_table_argument
        from foodcurate.export.legacy_versions import adopt_legacy_versions
        from foodcurate.ingestion.importer import import_photos

        adopt_legacy_versions(self.workspace)  # The import must not move the photos that they hold.
        result = import_photos(
            self.workspace,
            read_table_argument(path),
            labels_from_folders=labels_from_folders,
            labels=None
            if labels is None or (isinstance(labels, str) and not labels)
            else read_table_argument(labels),
            unlabelled=unlabelled,
            unknown_classes=unknown_classes,
            split=split,
            author=author,
            licence=licence,
            group_by=group_by,
        )
        if check_labels and result.labels:
            from foodcurate.workflows.label_check import check_imported_labels

            result.label_check = check_imported_labels(self.workspace)
        return result

    def undo_import(self, target: int | str | Path | None = None) -> UndoImportResult:
        """Revert an import, with its labels, and return the counts. No photo file is deleted.

        `target` is the import's `run`, or the path that it read. The default is the last import.
        """
        from foodcurate.ingestion.dataset_detection import resolve_import_path
        from foodcurate.workflows.imports import undo_import

        if isinstance(target, str | Path):
            return undo_import(self.workspace, resolve_import_path(Path(target)))
        return undo_import(self.workspace, target)

    def export(
        self,
        out: str | Path,
        *,
        format: str = "folders",
        licences: str | Sequence[str] = (),
        sources: str | Sequence[str] = (),
        classes: str | Sequence[str] = (),
        label_kinds: str | Sequence[str] = (),
        machine_labels: bool = False,
        max_side: int | None = None,
        version: int | None = None,
        name: str | None = None,
        creator: str | None = None,
        url: str | None = None,
        exclude_columns: str | Sequence[str] = (),
        negatives: bool = False,
        parents: bool = False,
        **filters: Any,
    ) -> ExportResult:
        """Write the labelled photos, or an earlier `version`, to `out` in `format`, and return the counts.

        The filters `licences`, `sources`, `classes` and `label_kinds` each take a list or "a,b,c", and
        `filters` are the other fields of `PhotoFilter`. `exclude_columns` names own columns to leave out, or
        is "*". `negatives` adds photos labelled other food or junk, and `parents` each label's parents.
        `machine_labels` includes scripted labels and accepted suggestions, and `max_side` scales larger
        photos down to that many pixels. `name`, `creator` and `url` go in the dataset card. New photos are
        curated first, so that no duplicate leaks between splits.
        """
        from foodcurate.export.options import ExportOptions
        from foodcurate.workflows.export import export_dataset

        class_list = self.workspace.load_config().class_list
        options = ExportOptions(
            licences=split_comma_separated(licences),
            sources=split_comma_separated(sources),
            classes=split_comma_separated(classes, is_whole_name=class_list.find_label_or_group),
            label_kinds=split_comma_separated(label_kinds),
            machine_labels=machine_labels,
            max_side=max_side,
            name=name,
            creator=creator,
            url=url,
            filters=PhotoFilter.from_keywords(filters).to_keywords(),
            excluded_columns=list_values(exclude_columns),
            negatives=negatives,
            parents=parents,
        )
        return export_dataset(self.workspace, resolve_path(out), format, options, version=version)

    def diff(
        self,
        old: int | str | Path | None = None,
        new: int | str | Path | None = None,
        *,
        evaluate: bool = False,
    ) -> DatasetDiff:
        """Return the changes from `old` to `new`: versions, releases or exports, by default the last two.

        With `evaluate`, the result's `evaluation` says whether those changes made the model better.
        """
        from foodcurate.export.diff import diff_versions

        if evaluate:
            from foodcurate.workflows.evaluation.versions import diff_and_evaluate_versions

            return diff_and_evaluate_versions(self.workspace, old, new)
        return diff_versions(self.workspace, old, new)
