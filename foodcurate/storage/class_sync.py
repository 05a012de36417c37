"""The log of class edits, which keeps the class identities in step with foodcurate.toml."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from foodcurate.core.class_matching import ClassRecord, match_classes
from foodcurate.core.classes import ClassList, normalise_name
from foodcurate.core.config import ClassEntry, Config, load_config, write_classes
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import format_count
from foodcurate.core.progress import log_message
from foodcurate.storage import class_lists, class_registry, pipeline_state
from foodcurate.storage.catalog import Catalog

_ACTIVE_EDITS = "FROM class_edits WHERE NOT undone ORDER BY number DESC"


def is_synced(catalog: Catalog, config: Config) -> bool:
    """Return whether the latest class edit has the classes of `config`."""
    return catalog.fetch_column(f"SELECT digest {_ACTIVE_EDITS} LIMIT 1") == [config.classes_digest]


def get_edit_number(catalog: Catalog) -> int:
    """Return the number of the latest class edit that is not undone."""
    return int(catalog.fetch_value(f"SELECT number {_ACTIVE_EDITS} LIMIT 1"))


def sync_classes(catalog: Catalog, config_path: Path, *, removed_names: Collection[str] = ()) -> None:
    """Log the classes in `config_path` as an edit if they have changed, and commit the transaction so far.

    A class with annotations that the file has lost becomes `missing`, unless it is in `removed_names`.
    """
    if is_synced(catalog, config := load_config(config_path)):
        return
    previous_records, previous_entries = class_registry.load_class_records(catalog), _load_entries(catalog)
    annotated_ids = class_registry.find_annotated_class_ids(catalog)
    previous_groups = set(pipeline_state.CLASS_GROUPS.load(catalog))
    protected_ids = {
        record.id
        for record in previous_records
        if (record.id in annotated_ids or record.name in previous_groups) and record.name not in removed_names
    }
    match = match_classes(previous_records, previous_entries, config.classes, protected_ids)
    entries = _update_former_names(config.classes, match.inferred_renames)
    updated_config = Config(classes=entries)
    number = catalog.fetch_value("SELECT coalesce(max(number), 0) + 1 FROM class_edits")
    catalog.execute(
        "INSERT INTO class_edits (number, digest, entries, records) VALUES (?, ?, ?, ?)",
        number,
        updated_config.classes_digest,
        updated_config.classes_json,
        json.dumps([vars(record) for record in match.records]),
    )
    class_lists.insert_class_changes(catalog, number, previous_records, match.records, config.class_list)
    _save_state(catalog, previous_records, match.records, config.class_list)
    # The file is written after the commit, since its previous contents are what decide the match.
    catalog.connection.commit()
    catalog.connection.begin()
    if entries != config.classes:
        write_classes(config_path, entries)
    for new_name, old_name in match.inferred_renames.items():
        log_message(
            f"{config_path.name} has {new_name!r} instead of {old_name!r}, so that class was renamed and "
            "keeps its labels. If it is a different dish, run `foodcurate classes undo`."
        )


def undo_latest_edit(catalog: Catalog, config_path: Path) -> None:
    """Restore the classes, in `catalog` and `config_path`, to their state before the latest edit."""
    edits = catalog.fetch_rows(f"SELECT number, entries, records {_ACTIVE_EDITS} LIMIT 2")
    if len(edits) < 2:
        raise FoodcurateError("There is no class change to undo.")
    latest_edit, previous_edit = edits
    saved_records = {fields["id"]: ClassRecord(**fields) for fields in json.loads(previous_edit["records"])}
    current_records, records = class_registry.load_class_records(catalog), []
    for record in current_records:
        saved_record = saved_records.get(record.id) or ClassRecord(record.id, record.name, removed=True)
        records.append(replace(saved_record, export_index=record.export_index))
    dropped_names = [
        current.name
        for current, restored in zip(current_records, records, strict=True)
        if current.is_listed and restored.removed
    ]
    validate_unlabelled(catalog, dropped_names)
    write_classes(config_path, _parse_entries(previous_edit["entries"]))
    config = load_config(config_path)  # Some layouts of the file cannot restore the order of the entries.
    catalog.execute("UPDATE class_edits SET undone = true WHERE number = ?", latest_edit["number"])
    catalog.execute(
        "UPDATE class_edits SET digest = ?, entries = ? WHERE number = ?",
        config.classes_digest,
        config.classes_json,
        previous_edit["number"],
    )
    class_lists.delete_class_changes(catalog, latest_edit["number"])
    _save_state(catalog, current_records, records, config.class_list)


def validate_unlabelled(catalog: Catalog, class_names: Sequence[str]) -> None:
    """Raise `FoodcurateError` if an active photo is labelled with one of `class_names`."""
    if not class_names:
        return
    label_counts = class_registry.count_labels_by_class(catalog)
    if name := next((name for name in class_names if label_counts[name]), None):
        raise FoodcurateError(
            f"Nothing was changed, since {name!r} has {format_count(label_counts[name], 'label')}. "
            "Relabel those photos, or merge the class into another."
        )


def _save_state(
    catalog: Catalog,
    previous_records: Sequence[ClassRecord],
    records: Sequence[ClassRecord],
    classes: ClassList,
) -> None:
    class_registry.save_class_records(catalog, records)
    catalog.execute("""
        INSERT INTO class_names
        SELECT name, id, (SELECT coalesce(max(revision), 0) + 1 FROM class_names)
        FROM classes LEFT JOIN class_ids USING (name)
        WHERE NOT (removed OR missing) AND merged_into IS NULL AND class_id IS DISTINCT FROM id
    """)
    class_lists.update_class_references(catalog, previous_records)
    class_lists.save_class_list(catalog, classes)


def _load_entries(catalog: Catalog) -> dict[str, ClassEntry]:
    """Return the entries of the latest edit or, before the first one, of format 1's latest class list."""
    if json_text := catalog.fetch_value(f"SELECT entries {_ACTIVE_EDITS} LIMIT 1"):
        return _parse_entries(json_text)
    aliases_by_name = class_lists.load_latest_aliases(catalog)
    return {name: ClassEntry(aliases=aliases) for name, aliases in aliases_by_name.items()}


def _parse_entries(json_text: str) -> dict[str, ClassEntry]:
    return {name: ClassEntry(**fields) for name, fields in json.loads(json_text).items()}


def _update_former_names(
    entries: Mapping[str, ClassEntry], renames: Mapping[str, str]
) -> dict[str, ClassEntry]:
    """Return `entries` with the old names in `renames`, and without former names that are in use again."""
    used_keys = {
        normalise_name(spelling) for name, entry in entries.items() for spelling in (name, *entry.aliases)
    }
    updated_entries = {}
    for name, entry in entries.items():
        candidates = dict.fromkeys([*entry.former_names, renames.get(name, name)])
        former_names = [candidate for candidate in candidates if normalise_name(candidate) not in used_keys]
        updated_entries[name] = entry.model_copy(update={"former_names": former_names})
    return updated_entries
