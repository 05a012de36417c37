"""Versions of the class list, and the effect of their changes on existing labels."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from foodcurate.core.class_matching import ClassRecord
from foodcurate.core.classes import ClassList
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog


def get_class_list_version(catalog: Catalog) -> int:
    """Return the number of the latest version of the class list, or 0 if there is none."""
    return int(catalog.fetch_value("SELECT coalesce(max(version), 0) FROM class_lists"))


def load_latest_aliases(catalog: Catalog) -> dict[str, list[str]]:
    """Return the aliases of each leaf class in the latest version of the class list."""
    json_text = catalog.fetch_value("SELECT classes FROM class_lists ORDER BY version DESC LIMIT 1")
    return dict(json.loads(json_text or "{}"))


def save_class_list(catalog: Catalog, classes: ClassList) -> None:
    """Store `classes` as a new version, unless the latest has the same names, aliases and parents."""
    aliases_json = json.dumps(classes.aliases)
    if (
        json.dumps(load_latest_aliases(catalog)) == aliases_json
        and pipeline_state.CLASS_PARENTS.load(catalog) == classes.parents
    ):
        return
    version = get_class_list_version(catalog) + 1
    catalog.execute("INSERT INTO class_lists (version, classes) VALUES (?, ?)", version, aliases_json)
    pipeline_state.CLASS_PARENTS.save(catalog, classes.parents)
    pipeline_state.CLASS_GROUPS.save(catalog, list(classes.groups))


def insert_class_changes(
    catalog: Catalog,
    edit_number: int,
    previous_records: Sequence[ClassRecord],
    records: Sequence[ClassRecord],
    classes: ClassList,
) -> None:
    """Record the targets of merges as 'merged', and the added or newly nested leaves of `classes` as 'new'.

    Call it before `save_class_list`, which replaces the previous parents.
    """
    if not (log_length := catalog.fetch_value("SELECT max(seq) FROM label_events")):
        return
    current_ids = {record.id: record.merged_into or record.id for record in records}
    ids = {record.name: record.id for record in records if record.is_listed}
    previous_ids = {record.name: record.id for record in previous_records if record.is_listed}
    existing_ids = {record.id for record in previous_records if record.is_listed or record.missing}
    previous_parent_ids = {
        previous_ids[name]: current_ids[previous_ids[parent]]
        for name, parent in pipeline_state.CLASS_PARENTS.load(catalog).items()
        if name in previous_ids and parent in previous_ids
    }
    merged_ids = {current_ids[class_id] for class_id in existing_ids if current_ids[class_id] != class_id}
    changes = [
        {"class": name, "kind": "merged", "class_id": ids[name]}
        for name in classes.names
        if ids[name] in merged_ids
    ]
    changes += [
        {"class": name, "kind": "new", "class_id": ids[name]}
        for name in classes.names
        if ids[name] not in existing_ids
        or (name in classes.parents and ids[classes.parents[name]] != previous_parent_ids.get(ids[name]))
    ]
    catalog.create_staging_table(changes, **{"class": "VARCHAR", "kind": "VARCHAR", "class_id": "INTEGER"})
    catalog.execute(
        "INSERT INTO class_changes BY NAME SELECT *, ? AS position, ? AS edit FROM staged",
        log_length,
        edit_number,
    )


def delete_class_changes(catalog: Catalog, edit_number: int) -> None:
    """Delete the class changes of the edit `edit_number`, and the relabel candidates that they caused."""
    catalog.execute("DELETE FROM class_changes WHERE edit = ?", edit_number)
    catalog.execute("""
        DELETE FROM claims WHERE NOT EXISTS (
            FROM class_changes change
            WHERE kind = 'new' AND change.class_id = claims.class_id AND change.position = claims.position
        )
    """)


def update_class_references(catalog: Catalog, previous_records: Sequence[ClassRecord]) -> None:
    """Update the tables that hold class names, after `classes` has changed from `previous_records`."""
    catalog.create_staging_table(
        [{"class_id": record.id, "old_name": record.name} for record in previous_records if record.is_listed],
        class_id="INTEGER",
        old_name="VARCHAR",
    )
    catalog.execute("""
        UPDATE audit SET suggestion = name FROM staged JOIN current_classes USING (class_id)
        WHERE suggestion = old_name AND name <> old_name AND current_id = class_id;
        DELETE FROM audit WHERE suggestion IN (
            SELECT old_name FROM staged JOIN classes ON id = class_id WHERE merged_into IS NOT NULL
        );
        -- The candidates of a class that is not listed are computed again if the class is restored.
        CREATE OR REPLACE TEMP TABLE staged AS
        SELECT id FROM classes WHERE removed OR missing OR merged_into IS NOT NULL;
        DELETE FROM claims WHERE class_id IN (FROM staged);
        UPDATE class_changes SET examined = false WHERE class_id IN (FROM staged);
        UPDATE class_changes SET class = name FROM current_classes current
        WHERE current.class_id = class_changes.class_id AND class <> name;
        UPDATE claims SET class = name FROM classes WHERE id = class_id AND class <> name;
    """)


def find_unanalysed_classes(catalog: Catalog) -> dict[str, int]:
    """Return the new classes whose relabel candidates are not computed yet, with their log positions."""
    query = """
        SELECT name, max(position) FROM class_changes JOIN classes ON id = class_id
        WHERE kind = 'new' AND NOT (examined OR removed OR missing) AND merged_into IS NULL GROUP BY name
    """
    return dict(catalog.execute(query).fetchall())


def insert_relabel_candidates(
    catalog: Catalog, analysed_classes: Sequence[str], candidates: Sequence[Mapping[str, Any]]
) -> None:
    """Insert `candidates`, which are rows of the `claims` table, and mark `analysed_classes` as analysed."""
    catalog.create_staging_table(
        candidates, **{"photo": "INTEGER", "class": "VARCHAR", "chance": "FLOAT", "position": "BIGINT"}
    )
    catalog.execute("INSERT INTO claims SELECT staged.*, class_id FROM staged JOIN class_ids ON name = class")
    catalog.execute(
        "UPDATE class_changes SET examined = true "
        "WHERE class_id IN (SELECT class_id FROM class_ids WHERE name IN (SELECT unnest(?::VARCHAR[])))",
        list(analysed_classes),
    )
