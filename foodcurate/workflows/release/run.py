"""Builds a release in a hidden directory, and renames it into place."""

from dataclasses import dataclass, replace
from pathlib import Path

from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import replace_directory_atomically
from foodcurate.core.formatting import format_count
from foodcurate.core.splits import TEST
from foodcurate.core.version import __version__
from foodcurate.export import exporter
from foodcurate.export.export_registry import get_releases_directory, relocate_export
from foodcurate.export.exporter import ExportResult
from foodcurate.export.formats import get_format
from foodcurate.export.options import ExportOptions
from foodcurate.export.release_changes import (
    CHANGES_NAME,
    DATASET_DIRECTORY,
    MODEL_NAME,
    compute_release_changes,
    write_release_changes,
)
from foodcurate.export.release_erasure import remove_abandoned_releases
from foodcurate.storage import releases
from foodcurate.storage.releases import Release
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.curation import run_curation
from foodcurate.workflows.evaluation.versions import VersionComparison, evaluate_versions
from foodcurate.workflows.release.model import ReleasedModel, export_release_model
from foodcurate.workflows.release.names import find_equivalent_name, validate_release_name
from foodcurate.workflows.summaries.evaluation import format_version_comparison_markdown
from foodcurate.workflows.summaries.release import format_released_model


@dataclass(frozen=True)
class ReleaseResult(Displayable):
    """What a release holds, and how it differs from `previous`. The field names are keys of `--json`."""

    name: str
    path: str
    version: int
    previous: str | None
    dataset: ExportResult
    model: ReleasedModel
    added: int
    relabelled: int
    removed: int
    takedowns: int  # Photos of earlier releases that have been erased or have opted out.
    class_changes: list[str]
    benchmark: str | None  # The release whose test photos are the frozen test set.
    evaluation: VersionComparison | None  # None for the first release.


def create_release(
    workspace: Workspace,
    name: str,
    format_name: str,
    options: ExportOptions,
    *,
    leave_out_disputed: bool = False,
    new_benchmark: bool = False,
) -> ReleaseResult:
    """Write releases/`name`, whose dataset has `format_name` and `options`.

    Open disputes are an error unless `leave_out_disputed`. The first release with test photos freezes them,
    and so does one with `new_benchmark`.
    """
    validate_release_name(name)
    if get_format(format_name).is_for_labelling:
        raise FoodcurateError(
            f"The format {format_name} has unlabelled photos. Use it with `export` instead."
        )
    release_directory = get_releases_directory(workspace) / name
    with workspace.acquire_lock("release"):
        _recover_interrupted_releases(workspace, name)
        _validate_name_unused(workspace, name)
        run_curation(workspace)
        if not leave_out_disputed:
            _validate_no_disputes(workspace)
        with record_run(workspace, "release", {"name": name}) as run:
            # The directory's existence and its record cannot change atomically, so the record has two steps.
            with replace_directory_atomically(release_directory) as staging_directory:
                dataset_directory = staging_directory / DATASET_DIRECTORY
                dataset = exporter.export_dataset(workspace, dataset_directory, format_name, options)
                relocate_export(workspace, dataset_directory, release_directory / DATASET_DIRECTORY)
                result = _write_release(workspace, name, run.id, dataset, staging_directory, new_benchmark)
            with workspace.write() as catalog:
                releases.complete_release(catalog, run.id)
            run.result, run.summary = result, {"photos": sum(dataset.photos.values())}
    return result


def _write_release(
    workspace: Workspace,
    name: str,
    run_id: int,
    dataset: ExportResult,
    staging_directory: Path,
    new_benchmark: bool,
) -> ReleaseResult:
    """Add the model and the changes to `staging_directory`, and record the release as incomplete."""
    releases_directory, dataset_directory = get_releases_directory(workspace), Path(dataset.path)
    if new_benchmark and not dataset.photos[TEST]:
        raise FoodcurateError("--new-benchmark needs labelled test photos, and this release has none.")
    with workspace.read() as catalog:
        previous = next(reversed(releases.load_releases(catalog).values()), None)
        frozen_test_set = releases.load_frozen_test_set(catalog)
    is_benchmark = bool(dataset.photos[TEST]) and (new_benchmark or not frozen_test_set)
    changes = compute_release_changes(workspace, previous, dataset_directory, dataset.version)
    evaluation = None
    if previous:
        evaluation = evaluate_versions(workspace, releases_directory / previous.name, dataset_directory)
        evaluation = replace(evaluation, new=f"release {name}", model=f"suggester fitted to release {name}")
    result = ReleaseResult(
        name=name,
        path=str(releases_directory / name),
        version=dataset.version,
        previous=changes.previous,
        dataset=replace(dataset, path=str(releases_directory / name / DATASET_DIRECTORY)),
        model=export_release_model(workspace, staging_directory / MODEL_NAME),
        added=len(changes.diff.added),
        relabelled=len(changes.diff.relabelled),
        removed=len(changes.diff.removed),
        takedowns=len(changes.takedowns),
        class_changes=changes.class_changes,
        benchmark=name if is_benchmark else frozen_test_set.release if frozen_test_set else None,
        evaluation=evaluation,
    )
    context = {
        "release": result,
        "model_sentences": format_released_model(result),
        "evaluation_markdown": evaluation and format_version_comparison_markdown(evaluation),
        "foodcurate_version": __version__,
    }
    has_pictures = get_format(dataset.format).has_photos
    write_release_changes(workspace, changes, staging_directory, context, has_pictures=has_pictures)
    with workspace.write() as catalog:
        for interrupted_release in releases.load_releases(catalog, is_complete=False).values():
            releases.delete_release(catalog, interrupted_release.run)
        release = Release(name, run_id, dataset.version, is_benchmark, is_complete=False)
        releases.insert_release(catalog, release, changes.photo_ids)
    return result


def _recover_interrupted_releases(workspace: Workspace, name: str) -> None:
    """Complete each interrupted release whose directory is in place, and discard the others.

    The one called `name` stays incomplete instead, since it is about to be written again.
    """
    remove_abandoned_releases(workspace)
    with workspace.write() as catalog:
        for release in releases.load_releases(catalog, is_complete=False).values():
            if not (get_releases_directory(workspace) / release.name / CHANGES_NAME).exists():
                releases.delete_release(catalog, release.run)
            elif release.name != name:
                releases.complete_release(catalog, release.run)


def _validate_name_unused(workspace: Workspace, name: str) -> None:
    with workspace.read() as catalog:
        release_names = releases.load_releases(catalog)
        interrupted_names = releases.load_releases(catalog, is_complete=False).keys()
    if existing_name := find_equivalent_name(name, release_names):
        raise FoodcurateError(
            f"The release {existing_name} already exists, and a release never changes. Choose another name."
        )
    releases_directory = get_releases_directory(workspace)
    entry_names = {path.name for path in releases_directory.glob("*")} - interrupted_names
    if existing_name := find_equivalent_name(name, entry_names):
        raise FoodcurateError(
            f"{releases_directory / existing_name} already exists. Move it, or choose another name."
        )


def _validate_no_disputes(workspace: Workspace) -> None:
    with workspace.read() as catalog:
        disputed_count = releases.count_disputed_photos(catalog)
    if disputed_count:
        raise FoodcurateError(
            f"Nothing was released, since {format_count(disputed_count, 'disputed photo')} must be settled. "
            "`foodcurate review` lists the disputes. Give a verdict in the Review tab or with "
            "`label --verdict`, or pass --leave-out-disputed."
        )
