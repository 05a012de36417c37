"""Erases photos from the catalog, the photo files and the vector files."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import PARTIAL_FILE_GLOB
from foodcurate.export.erasure import erase_photos_from_exports
from foodcurate.export.export_registry import find_exports_containing
from foodcurate.export.release_erasure import erase_photos_from_releases
from foodcurate.export.versions import erase_photos_from_versions
from foodcurate.storage import crawl_history, erasure, forgotten, overrides, photos, pipeline_state, runs
from foodcurate.storage.models import VECTOR_LOCK_NAME
from foodcurate.storage.photo_inserts import resolve_photo_ids
from foodcurate.storage.token_files import erase_tokens
from foodcurate.storage.vectors import list_vector_files
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.forget.dependent_artifacts import (
    erase_photos_from_reports,
    find_dependent_comparison_runs,
    find_dependent_models,
    find_released_models,
)
from foodcurate.workflows.forget.selection import ErasureSelection, parse_rules, select_photos_to_erase
from foodcurate.workflows.recovery.backup_registry import find_backups_containing
from foodcurate.workflows.retraining.report import erase_column_figures

# The jobs that add photos, read them or write derived data. All commands acquire the locks in this order.
_PHOTO_JOBS = ("crawler", "import", "backup", "check", "release", "retrain", "export", "upload")
_CURATION_JOBS = ("curation", "refit", "claims", "embedding", VECTOR_LOCK_NAME)
# Files that may hold any photo or its URL: crawl logs, and writes that a kill interrupted.
_RESIDUAL_FILE_GLOBS = (
    "logs/crawl*.log",
    f"photos/??/{PARTIAL_FILE_GLOB}",
    f"thumbnails/??/{PARTIAL_FILE_GLOB}",
)


@dataclass(frozen=True)
class ForgetResult:
    """The erased photos, and what still contains them. The field names are keys of `--json`."""

    photos: list[str]  # Ids.
    copies: int  # The length of `set_aside`.
    set_aside: list[
        str
    ]  # Ids of the photos that curation takes for duplicates of those. They are not erased.
    unmatched: list[str]  # Rules that matched no photo. They are still added to the blocklist.
    exports: list[str]  # Directories that still contain any of the photos.
    models: list[str]
    backups: list[str]
    versions: list[int]  # Dataset versions that contained any of the photos. Empty after a dry run.
    dry_run: bool


def forget_photos(
    workspace: Workspace,
    ids_or_urls: Sequence[str],
    authors: Sequence[str],
    domains: Sequence[str],
    *,
    dry_run: bool = False,
) -> ForgetResult:
    """Erase and blocklist the photos that match `ids_or_urls`, `authors` or `domains`.

    A URL may be that of a photo or of a page. Duplicates are only a guess, so they are set aside instead.
    """
    if not (ids_or_urls or authors or domains):
        raise FoodcurateError("Name what to forget: a photo's id or URL, --author NAME or --domain DOMAIN.")
    rules = parse_rules([value for value in ids_or_urls if "://" in value], authors, domains)
    id_prefixes = [value.strip() for value in ids_or_urls if "://" not in value]
    with workspace.read() as catalog:
        requested_ids = set(resolve_photo_ids(catalog, id_prefixes))
    with workspace.acquire_lock("crawl"):
        with ExitStack() as locks:
            for job_name in () if dry_run else _PHOTO_JOBS:
                locks.enter_context(workspace.acquire_lock(job_name))
            _curate_new_photos(workspace)
            for job_name in () if dry_run else _CURATION_JOBS:
                locks.enter_context(workspace.acquire_lock(job_name))
            with workspace.read() as catalog:
                origin_rows = erasure.load_origin_rows(catalog, None if rules else requested_ids)
                pending_ids = pipeline_state.PENDING_ERASURE_IDS.load(catalog)  # Of an interrupted run.
            selection = select_photos_to_erase(erasure.parse_origin_rows(origin_rows), requested_ids, rules)
            photo_ids = sorted({*requested_ids, *pending_ids, *selection.photo_id_by_index.values()})
            if not dry_run:
                _erase_selection(workspace, selection, photo_ids)
        version_numbers = [] if dry_run else erase_photos_from_versions(workspace, photo_ids)
        if not dry_run:
            erase_photos_from_releases(workspace, photo_ids)
            erase_photos_from_exports(workspace, photo_ids)
        duplicate_ids = sorted(selection.duplicate_id_by_index.values())
        model_paths = find_dependent_models(workspace, photo_ids) + find_released_models(workspace, photo_ids)
        result = ForgetResult(
            photo_ids,
            len(duplicate_ids),
            duplicate_ids,
            selection.unmatched_rules,
            exports=list(map(str, find_exports_containing(workspace, [*photo_ids, *duplicate_ids]))),
            models=list(map(str, model_paths)),
            backups=list(map(str, find_backups_containing(workspace, photo_ids))),
            versions=version_numbers,
            dry_run=dry_run,
        )
        if not dry_run:
            with workspace.write() as catalog:
                pipeline_state.PENDING_ERASURE_IDS.save(catalog, [])
    return result


def _curate_new_photos(workspace: Workspace) -> None:
    """Curation detects which new photos are duplicates of the photos to erase."""
    with workspace.read() as catalog:
        totals = photos.load_totals(catalog)
    if totals.curated < totals.photos:
        from foodcurate.workflows.curation import run_curation

        run_curation(workspace)


def _erase_selection(workspace: Workspace, selection: ErasureSelection, photo_ids: list[str]) -> None:
    """Update the catalog, then delete the files of every tombstone, which completes an interrupted run."""
    with workspace.read() as catalog:
        crawled_urls = erasure.load_crawl_history_urls(catalog)
        link_texts = crawl_history.load_link_texts(catalog)
    blocked_urls = list(filter(selection.blocklist.has_url, crawled_urls))
    blocked_urls += [url for url, text in link_texts if selection.blocklist.has_author(text, {})]
    with workspace.write() as catalog:
        forgotten.save_blocklist(catalog, selection.blocklist)
        runs.erase_run_details(catalog, selection.blocklist)
        if selection.photo_id_by_index:
            overrides.withdraw_photos(catalog, list(selection.duplicate_id_by_index))
            erasure.erase_photos(catalog, list(selection.photo_id_by_index))
            crawl_history.delete_unattributable_history(catalog)
        erasure.erase_crawl_history(catalog, blocked_urls)
        pipeline_state.PENDING_ERASURE_IDS.save(catalog, photo_ids)
        tombstones = forgotten.load_tombstones(catalog)
    for photo_id in tombstones.values():
        workspace.get_original_path(photo_id).unlink(missing_ok=True)
        workspace.get_thumbnail_path(photo_id).unlink(missing_ok=True)
    for path in workspace.unrecorded_directory.glob("*.*"):
        if path.stem in tombstones.values():
            path.unlink()
    for vector_file in list_vector_files(workspace) if photo_ids else ():
        vector_file.erase_vectors(list(tombstones))
    erase_tokens(workspace, tombstones.values())
    for pattern in _RESIDUAL_FILE_GLOBS:
        for path in workspace.project_directory.glob(pattern):
            path.unlink(missing_ok=True)
    for run_directory in find_dependent_comparison_runs(workspace, photo_ids):
        shutil.rmtree(run_directory)
    shutil.rmtree(workspace.remote_job_directory, ignore_errors=True)
    erase_photos_from_reports(workspace, photo_ids)
    erase_column_figures(workspace)
    erasure.rewrite_catalog(workspace)
