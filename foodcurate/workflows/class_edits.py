"""Edits the class list, then updates the suggestions and the review queue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foodcurate.core.config import build_class_list
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.os_user import get_login_name
from foodcurate.core.progress import log_message
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.labelling.class_edits import (
    ClassChange,
    ClassEdit,
    ClassExamples,
    apply_edit,
    resolve_example_label,
    undo_change,
)
from foodcurate.labelling.review import list_review_items
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.class_examples import ExampleCounts, count_examples, import_example_photos
from foodcurate.workflows.curation import curate_small_backlog

type RefreshFunction = Callable[[], object]


@dataclass(frozen=True)
class ClassEditResult:
    """An edit that was applied or undone, and the length of the "sent-back" review queue."""

    change: ClassChange
    sent_back_count: int
    examples: ExampleCounts | None = None


def edit_classes(
    workspace: Workspace, edit: ClassEdit, *, refresh: RefreshFunction | None = None
) -> ClassEditResult:
    """Apply `edit` and refresh the suggestions. A caller that caches them passes its own `refresh`."""
    return _refresh_after_change(workspace, apply_edit(workspace, edit), refresh)


def edit_class_with_examples(
    workspace: Workspace,
    edit: ClassEdit,
    class_name: str,
    examples: Sequence[str | Path],
    *,
    annotator: str | None = None,
    refresh: RefreshFunction | None = None,
) -> ClassEditResult:
    """Call `edit_classes`, and label `examples` (files, directories or photo ids) as `class_name`."""
    if not examples:
        return edit_classes(workspace, edit, refresh=refresh)
    # An invalid edit must fail before any photo is imported.
    label = resolve_example_label(build_class_list(edit(dict(workspace.load_config().classes))), class_name)
    photo_ids = import_example_photos(workspace, examples)
    change = apply_edit(workspace, edit, ClassExamples(label, photo_ids, annotator or get_login_name()))
    try:
        curate_small_backlog(workspace)
    except FoodcurateError as error:  # The edit is stored, so a repeat of it would fail.
        log_message(f"The examples are saved, but `foodcurate curate` has yet to embed them: {error}")
    result = _refresh_after_change(workspace, change, refresh)
    return replace(result, examples=count_examples(workspace, photo_ids, label))


def undo_class_edit(
    workspace: Workspace, number: int | None = None, *, refresh: RefreshFunction | None = None
) -> ClassEditResult:
    """Revert the latest edit, which must be `number` if that is given, and refresh the suggestions."""
    return _refresh_after_change(workspace, undo_change(workspace, number), refresh)


def _refresh_after_change(
    workspace: Workspace, change: ClassChange, refresh: RefreshFunction | None
) -> ClassEditResult:
    if refresh:
        refresh()
    else:
        refresh_suggestions(workspace)
    return ClassEditResult(change, len(list_review_items(workspace, "sent-back")))
