"""The permanent label index of each exported class."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from foodcurate.core.class_matching import ClassRecord
from foodcurate.storage import class_registry
from foodcurate.storage.catalog import Catalog


def load_indexed_classes(catalog: Catalog) -> list[ClassRecord]:
    """Return the classes that have an export index. A record's index in the list is its `export_index`.

    A class that was merged, removed or made a group keeps its index, which then has no photos.
    """
    rows = catalog.fetch_rows("FROM classes WHERE export_index IS NOT NULL ORDER BY export_index")
    return [ClassRecord(**row) for row in rows]


def assign_export_indices(catalog: Catalog, class_ids: Sequence[int]) -> list[ClassRecord]:
    """Give the next free indices to the `class_ids` that have none, in order. Return all indexed classes."""
    records = {record.id: record for record in class_registry.load_class_records(catalog)}
    free_indices = count(sum(record.export_index is not None for record in records.values()))
    new_ids = [class_id for class_id in dict.fromkeys(class_ids) if records[class_id].export_index is None]
    for class_id in new_ids:
        records[class_id] = replace(records[class_id], export_index=next(free_indices))
    if new_ids:
        class_registry.save_class_records(catalog, list(records.values()))
    return load_indexed_classes(catalog)


def adopt_format_1_indices(catalog: Catalog, exported_names: Sequence[str]) -> list[ClassRecord]:
    """Index the classes as format 1 exported `exported_names`, unless any class has an index already.

    A name without a class of its own gets a removed class, which holds its index. Return all indexed classes.
    """
    if indexed_classes := load_indexed_classes(catalog):
        return indexed_classes
    records = class_registry.load_class_records(catalog)
    ids_by_name = class_registry.resolve_format_1_names(catalog, exported_names)
    class_ids: dict[int, None] = {}
    for name in exported_names:
        class_id = ids_by_name.get(name)
        if class_id is None or class_id in class_ids:
            class_id = len(records) + 1
            records.append(ClassRecord(class_id, name, removed=True))
        class_ids[class_id] = None
    class_registry.save_class_records(catalog, records)
    return assign_export_indices(catalog, list(class_ids))
