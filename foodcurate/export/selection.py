"""Selecting the photos of a version that pass an export's filters."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from foodcurate.core.classes import RESERVED_LABELS, ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.licence_filter import resolve_licence_filter
from foodcurate.core.licences import parse_licence
from foodcurate.export.dataset import ExportedPhoto
from foodcurate.export.options import ExportOptions
from foodcurate.export.redaction import find_public_url, redact_origin
from foodcurate.export.versions import DatasetVersion, VersionHeader, VersionMetadata
from foodcurate.storage.filter_conditions import METHODS_BY_LABEL_KIND, resolve_label_kinds
from foodcurate.storage.import_history import MACHINE_METHODS
from foodcurate.storage.snapshots import COLUMNS_KEY

MACHINE_LABEL_REASON = "with machine labels"
NO_URL_REASON = "with no public URL"


def select_photos(
    version: DatasetVersion,
    options: ExportOptions,
    *,
    include_unlabelled: bool,
    matching_ids: Collection[str] | None = None,
    require_url: bool = False,
) -> tuple[list[ExportedPhoto], dict[str, int]]:
    """Return one photo of each duplicate group that passes `options`, and the omitted counts by reason.

    `matching_ids` are the canonical photos that pass `options.filters`. With `require_url`, the photo must
    have a public URL.
    """
    rows = list(version.iterate_rows())
    origins = [origin for row in rows for origin in row["origins"]]
    licences = resolve_licence_filter(options.licences, {origin["licence"] for origin in origins})
    sources = _resolve_source_filter(options.sources, {origin["source"] for origin in origins})
    classes = _resolve_class_filter(options.classes, version.header.facts)
    methods = _resolve_method_filter(options, version.header)
    photos, omitted_counts = [], Counter[str]()
    for canonical_id, group in groupby(rows, itemgetter("leader")):
        duplicates = list(group)
        label, method = duplicates[0]["label"], duplicates[0]["method"]
        is_negative = label in RESERVED_LABELS
        if (label is None and not include_unlabelled) or (is_negative and not options.negatives):
            continue
        if classes and not is_negative and (label or duplicates[0]["suggestion"]) not in classes:
            omitted_counts["by class"] += 1
        elif matching_ids is not None and canonical_id not in matching_ids:
            omitted_counts["by filter"] += 1
        elif method not in methods if label else options.label_kinds:
            omitted_counts["by label kind" if options.label_kinds else MACHINE_LABEL_REASON] += 1
        elif photo := _select_best_duplicate(duplicates, licences, sources, options.max_side, require_url):
            photos.append(photo)
        else:
            group_origins = [origin for row in duplicates for origin in row["origins"]]
            allowed = [
                origin["licence"] in licences for origin in group_origins if origin["source"] in sources
            ]
            omitted_counts[NO_URL_REASON if any(allowed) else "by licence" if allowed else "by source"] += 1
    return photos, dict(sorted(omitted_counts.items()))


def _select_best_duplicate(
    duplicates: Iterable[dict[str, Any]],
    licences: Collection[str],
    sources: Collection[str],
    max_side: int | None,
    require_url: bool,
) -> ExportedPhoto | None:
    """Return the first of `duplicates` that has an origin in both `licences` and `sources`, or None.

    The origin must be the photo's own, since a licence never transfers from one duplicate to another.
    """
    for row in duplicates:
        matches = [
            origin
            for origin in row["origins"]
            if origin["licence"] in licences
            and origin["source"] in sources
            and (not require_url or find_public_url(origin))
        ]
        if matches:
            origins = list(map(redact_origin, row["origins"]))
            credited_origin = max(matches, key=_rank_origin) if len(matches) > 1 else matches[0]
            size = row["width"], row["height"]
            scale = min(1, max_side / max(size)) if max_side else 1
            return ExportedPhoto(
                row["id"],
                row["split"],
                row["label"],
                row["method"],
                row["suggestion"],
                row["confidence"],
                size if scale == 1 else (max(1, round(size[0] * scale)), max(1, round(size[1] * scale))),
                scale < 1,
                origins[row["origins"].index(credited_origin)],
                origins,
                row.get(COLUMNS_KEY, {}),
                find_public_url(credited_origin) if require_url else None,
            )
    return None


def _rank_origin(origin: dict[str, Any]) -> tuple[bool, ...]:
    """Return a sort key that prefers a more permissive licence, and then a named author."""
    return *parse_licence(origin["licence"]).permissions, bool(origin["author"])


def _resolve_source_filter(requested_sources: Sequence[str], available_sources: set[str]) -> set[str]:
    unknown_sources = [source for source in requested_sources if source.casefold() not in available_sources]
    if available_sources and unknown_sources:
        raise FoodcurateError(
            f"No labelled photo comes from the source {unknown_sources[0]!r}. "
            f"Choose from: {', '.join(sorted(available_sources))}."
        )
    return {source.casefold() for source in requested_sources} or available_sources


def _resolve_class_filter(requested_names: Sequence[str], metadata: VersionMetadata) -> set[str]:
    """Return the classes in `requested_names`, with each group expanded to the classes under it."""
    aliases = {name: entry["aliases"] for name, entry in metadata.classes.items()}
    classes = ClassList(aliases | dict.fromkeys(metadata.groups, ()))
    if unknown_names := [name for name in requested_names if classes.find_label(name) not in classes.names]:
        raise FoodcurateError(
            f"These are not classes: {classes.describe_unknown_names(unknown_names)}. Correct --class."
        )
    names = filter(None, map(classes.find_label, requested_names))
    return {class_name for name in names for class_name in metadata.groups.get(name, [name])}


def _resolve_method_filter(options: ExportOptions, header: VersionHeader) -> set[str]:
    """Return the labelling methods that `options` allows: by default, a person's.

    The default for a format 1 version also has "scripted", so that it is written as it was.
    """
    if not (methods := resolve_label_kinds(options.label_kinds)):
        methods = METHODS_BY_LABEL_KIND["person"] | ({"scripted"} if header.is_format_1 else set())
    return methods | MACHINE_METHODS if options.machine_labels else methods
