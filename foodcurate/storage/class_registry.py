"""The identities of classes: their ids, their current names and their label counts."""

from collections import Counter
from collections.abc import Iterable, Sequence

from foodcurate.core.class_matching import ClassRecord
from foodcurate.core.classes import normalise_name
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import format_count
from foodcurate.storage import pipeline_state, review
from foodcurate.storage.catalog import Catalog


def load_class_records(catalog: Catalog) -> list[ClassRecord]:
    """Return every class and group that the project has ever had, by ascending id."""
    return [ClassRecord(**row) for row in catalog.fetch_rows("FROM classes ORDER BY id")]


def save_class_records(catalog: Catalog, records: Sequence[ClassRecord]) -> None:
    """Replace the `classes` table with `records`."""
    catalog.create_staging_table(
        [vars(record) for record in records],
        **dict.fromkeys(("id", "export_index", "merged_into"), "INTEGER"),
        name="VARCHAR",
        removed="BOOLEAN",
        missing="BOOLEAN",
    )
    catalog.execute("DELETE FROM classes; INSERT INTO classes BY NAME FROM staged")


def load_class_ids(catalog: Catalog) -> dict[str, int]:
    """Return, for each current or former name, the id of the class that had it last."""
    return dict(catalog.execute("SELECT name, class_id FROM class_ids").fetchall())


def load_current_names(catalog: Catalog) -> dict[int, str]:
    """Return the current name by class id. A merged class has its target's, and a removed one is absent."""
    return dict(catalog.execute("SELECT class_id, name FROM current_classes WHERE NOT removed").fetchall())


def resolve_format_1_names(catalog: Catalog, names: Iterable[str]) -> dict[str, int]:
    """Return the class id of each of `names` that has one, for files that format 1 wrote without ids.

    It is the first class that had the name, so a class that has reused the name since is not confused.
    """
    rows = catalog.execute("SELECT name, class_id FROM class_names ORDER BY revision DESC").fetchall()
    ids_by_key = {normalise_name(name): class_id for name, class_id in rows}
    return {name: ids_by_key[key] for name in names if (key := normalise_name(name)) in ids_by_key}


def find_annotated_class_ids(catalog: Catalog) -> set[int]:
    """Return the ids of the classes that have a positive annotation, even a superseded or disputed one."""
    query = """
        SELECT DISTINCT current_id FROM active_annotations JOIN current_classes USING (class_id)
        WHERE verdict = 'is'
    """
    return set(catalog.fetch_column(query))


def count_labels_by_class(catalog: Catalog) -> Counter[str]:
    """Return the number of active photos by label. A group has those that wait for one of its leaves."""
    query = "SELECT label, count(*) FROM current_photos WHERE state = 'active' AND label NOTNULL GROUP BY 1"
    return Counter[str](dict(catalog.execute(query).fetchall())) + Counter(_list_group_labels(catalog))


def count_group_labels(catalog: Catalog) -> int:
    """Return the number of active photos whose label is a group, and which wait for one of its leaves."""
    return len(_list_group_labels(catalog))


def validate_no_missing_classes(catalog: Catalog) -> None:
    """Raise `FoodcurateError` if photos are labelled with a class that foodcurate.toml no longer has."""
    missing_names = catalog.fetch_column("SELECT name FROM classes WHERE missing ORDER BY id")
    label_counts = count_labels_by_class(catalog) if missing_names else Counter()
    if names := [name for name in missing_names if label_counts[name]]:
        descriptions = (f"{name!r} ({format_count(label_counts[name], 'label')})" for name in names[:10])
        raise FoodcurateError(
            f"These labelled classes are missing from foodcurate.toml: {', '.join(descriptions)}. "
            f"Restore each entry or, if it was renamed or merged, add `former_names = [{names[0]!r}]` "
            "to the entry that replaces it."
        )


def _list_group_labels(catalog: Catalog) -> list[str]:
    has_groups = bool(pipeline_state.CLASS_GROUPS.load(catalog))
    return [row["label"] for row in review.load_group_labelled_photos(catalog)] if has_groups else []
