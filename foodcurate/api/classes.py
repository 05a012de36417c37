"""The `Project` methods that list and edit classes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase

if TYPE_CHECKING:
    from foodcurate.labelling.class_edits import ClassEdit
    from foodcurate.labelling.unnamed_clusters import UnnamedCluster

type Examples = str | Path | Sequence[str | Path]


class ClassListMixin(ProjectBase):
    """Each edit returns the sent-back count: how many labels are then in the "sent-back" review queue."""

    def class_details(self) -> list[dict[str, Any]]:
        """Return a row for each class and group, with each parent directly before its children."""
        from foodcurate.labelling.class_tree import build_class_tree

        return build_class_tree(self.workspace)

    def add_class(self, name: str, *, examples: Examples = (), **settings: Any) -> int:
        """Add the class `name`, and return how many labels are sent back for review.

        `settings` may have `aliases`, `description`, `parent` and `target`. `examples` are photo files,
        directories or photo ids, which get the class as their label. Files join the training split.
        """
        from foodcurate.labelling.class_edits import build_add_edit

        return self._apply_class_edit(build_add_edit(name, **settings), name, examples)

    def edit_class(self, name: str, *, examples: Examples = (), **settings: Any) -> int:
        """Change the `settings` of the class `name`, and return how many labels are sent back for review.

        `settings` are those of `add_class`, `add_aliases` and `drop_aliases`. Set `parent` to nest a class.
        `examples` are labelled as in `add_class`.
        """
        from foodcurate.labelling.class_edits import build_update_edit

        return self._apply_class_edit(build_update_edit(name, **settings), name, examples)

    def rename_class(self, old: str, new: str) -> int:
        """Rename the class `old` to `new`, and return how many labels are sent back for review."""
        from foodcurate.labelling.class_edits import build_rename_edit

        return self._apply_class_edit(build_rename_edit(old, new))

    def merge_classes(self, name: str, into: str) -> int:
        """Merge the class `name` into the class `into`, and return how many labels are sent back."""
        from foodcurate.labelling.class_edits import build_merge_edit

        return self._apply_class_edit(build_merge_edit(name, into))

    def remove_class(self, name: str) -> int:
        """Remove the class `name`, which must have no labels. Return how many are sent back for review."""
        from foodcurate.labelling.class_edits import build_remove_edit

        return self._apply_class_edit(build_remove_edit(name))

    def undo_class_change(self) -> int:
        """Revert the latest class change, wherever it was made. Return how many labels are sent back."""
        from foodcurate.workflows.class_edits import undo_class_edit

        return undo_class_edit(self.workspace).sent_back_count

    def list_unnamed_clusters(self) -> list[UnnamedCluster]:
        """Return clusters that no known class name fits, each with typical photos to give as `examples`."""
        from foodcurate.workflows.labelling import find_clusters_to_name

        return find_clusters_to_name(self.workspace)

    def _apply_class_edit(self, edit: ClassEdit, class_name: str = "", examples: Examples = ()) -> int:
        from foodcurate.workflows.class_edits import edit_class_with_examples

        examples = [examples] if isinstance(examples, str | Path) else list(examples)
        return edit_class_with_examples(self.workspace, edit, class_name, examples).sent_back_count
