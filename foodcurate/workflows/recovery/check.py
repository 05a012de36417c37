"""`foodcurate check`: verifies a project's catalog and files, and rebuilds derived data."""

from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.versions import get_versions_directory
from foodcurate.labelling.accounts import Accounts
from foodcurate.nutrition.store import NUTRITION_FILE_NAME
from foodcurate.storage import curation, integrity, labels, models, photos
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.recovery.originals import verify_and_restore_originals
from foodcurate.workflows.recovery.results import CheckResult
from foodcurate.workflows.recovery.temporary_files import remove_temporary_files
from foodcurate.workflows.recovery.verification import find_corrupt_embeddings, find_damaged_files


def check_project(
    workspace: Workspace, sources: Sequence[Path] = (), *, dry_run: bool = False
) -> CheckResult:
    """Verify and repair `workspace`. Corrupt or missing photos are also searched for in `sources`."""
    if invalid_sources := [source for source in sources if not source.is_dir()]:
        raise FoodcurateError(
            f"{invalid_sources[0]} is not a directory. Name a backup, or a directory of photos."
        )
    result = CheckResult(dry_run)
    with workspace.acquire_lock("check", read_only=dry_run):
        with workspace.read() as catalog:
            violation_counts = integrity.count_violations(catalog)
            result.labels = labels.get_log_length(catalog)
        if violation_counts:  # Every repair relies on a consistent catalog.
            violations = ", ".join(f"{count:,} {rule}" for rule, count in violation_counts.items())
            raise FoodcurateError(f"{workspace.catalog_path} has {violations}. Restore a backup.")
        result.problems = _collect_load_errors(workspace)
        lost_indices = verify_and_restore_originals(workspace, sources, result)
        remove_temporary_files(workspace, result)
        try:
            _rebuild_derived_data(workspace, lost_indices, result)
        except FoodcurateError as error:  # Still report the findings and repairs made so far.
            result.problems = list(dict.fromkeys([*result.problems, str(error)]))
    return result


def _collect_load_errors(workspace: Workspace) -> list[str]:
    """Load each file that cannot be rebuilt, and return the error messages."""
    model_directories = [
        workspace.get_model_directory(model.number) for model in models.load_usable_models(workspace)
    ]
    paths = [
        Accounts(workspace).path,
        workspace.project_directory / NUTRITION_FILE_NAME,
        *sorted(get_versions_directory(workspace).glob("[!.]*"), reverse=True),
    ]
    messages = list(find_damaged_files(workspace, paths).values())
    for model_directory in model_directories:
        from foodcurate.models.classifier import load_classifier

        try:
            load_classifier(model_directory, "cpu")
        except FoodcurateError as error:
            messages.append(str(error))
    return messages


def _rebuild_derived_data(workspace: Workspace, lost_indices: set[int], result: CheckResult) -> None:
    """Mark lost photos and photos with corrupt embeddings as unreadable, and run curation.

    Curation recomputes all derived data of a photo that is marked unreadable but whose file is intact.
    """
    embedding_file = VectorFile(workspace, workspace.load_config().curate.embedder)
    with workspace.read() as catalog:
        curated_count = photos.load_totals(catalog).curated
        unreadable_indices = set(curation.find_unreadable_photos(catalog))
        stored_photos = integrity.load_stored_photos(catalog)
    curated_indices = {index for index, _ in stored_photos.values() if index < curated_count}
    intact_indices = curated_indices - lost_indices
    embedding_count, _ = embedding_file.read_shape()
    layout_count, _ = VectorFile(workspace, LAYOUT_MODEL_NAME).read_shape()
    corrupt_indices = find_corrupt_embeddings(embedding_file) & intact_indices
    result.vectors = len(corrupt_indices) + sum(index >= embedding_count for index in intact_indices)
    needs_curation = result.vectors or lost_indices != unreadable_indices or layout_count < curated_count
    if result.dry_run or not needs_curation:
        return
    from foodcurate.workflows.curation import run_curation

    with workspace.acquire_lock("curation"), workspace.write() as catalog:
        curation.mark_unreadable(catalog, sorted(lost_indices | corrupt_indices))
    run_curation(workspace, max_new_photos=max(0, curated_count - embedding_count))
