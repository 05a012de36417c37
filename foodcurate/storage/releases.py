"""The records of releases: their versions, their photos, and the frozen test set."""

from collections.abc import Iterable
from dataclasses import dataclass

from foodcurate.storage.catalog import Catalog


@dataclass(frozen=True)
class Release:
    """A row of the `releases` table."""

    name: str
    run: int
    version: int
    is_benchmark: bool
    is_complete: bool


@dataclass(frozen=True)
class FrozenTestSet:
    """The test photos of the release that is the benchmark."""

    release: str
    photo_ids: set[str]  # A photo that has become a duplicate has its canonical photo's id.


def load_releases(catalog: Catalog, *, is_complete: bool = True) -> dict[str, Release]:
    """Return the releases by name, oldest first. If `is_complete` is false, return the interrupted ones."""
    rows = catalog.fetch_rows("FROM releases WHERE is_complete = ? ORDER BY run", is_complete)
    return {row["name"]: Release(**row) for row in rows}


def insert_release(catalog: Catalog, release: Release, photo_ids: Iterable[str]) -> None:
    """Store `release`, which holds the exported `photo_ids`."""
    catalog.execute("INSERT INTO releases VALUES (?, ?, ?, ?, ?)", *vars(release).values())
    catalog.stage_photo_ids(photo_ids)
    catalog.execute(
        "INSERT INTO release_photos SELECT ?, serial, exported_split FROM photos SEMI JOIN staged USING (id)",
        release.run,
    )


def complete_release(catalog: Catalog, run_id: int) -> None:
    """Record that the directory of the release of `run_id` is in place."""
    catalog.execute("UPDATE releases SET is_complete = true WHERE run = ?", run_id)


def delete_release(catalog: Catalog, run_id: int) -> None:
    """Delete the record of the release of `run_id`."""
    for table_name in ("releases", "release_photos"):
        catalog.execute(f"DELETE FROM {table_name} WHERE run = ?", run_id)


def load_release_photo_ids(catalog: Catalog, release: Release) -> set[str]:
    """Return the ids of the photos that `release` was written with, including any erased since."""
    query = "SELECT id FROM release_photos JOIN photos USING (serial) WHERE run = ?"
    return set(catalog.fetch_column(query, release.run))


def find_releases_trained_on(catalog: Catalog, photo_ids: Iterable[str]) -> list[str]:
    """Return the names of the releases that have any of `photo_ids` in their training split."""
    catalog.stage_photo_ids(photo_ids)
    return catalog.fetch_column("""
        SELECT name FROM releases WHERE run IN (
            SELECT run FROM release_photos JOIN photos USING (serial) SEMI JOIN staged USING (id)
            WHERE release_photos.split = 'train'
        ) ORDER BY run
    """)


def load_frozen_test_set(catalog: Catalog) -> FrozenTestSet | None:
    """Return the test set of the latest release that is a benchmark, or None if there is none."""
    benchmarks = [release for release in load_releases(catalog).values() if release.is_benchmark]
    if not benchmarks:
        return None
    photo_ids = catalog.fetch_column(
        """
        SELECT id FROM photos WHERE serial IN (
            SELECT coalesce(duplicate_of, serial) FROM release_photos JOIN photos USING (serial)
            WHERE run = ? AND release_photos.split = 'test'
        )
        """,
        benchmarks[-1].run,
    )
    return FrozenTestSet(benchmarks[-1].name, set(photo_ids))


def load_removal_reasons(catalog: Catalog, photo_ids: Iterable[str]) -> dict[str, str | None]:
    """Return why each of `photo_ids` is not in the dataset, or None if it is active and has a class."""
    catalog.stage_photo_ids(photo_ids)
    result = catalog.execute("""
        SELECT id, CASE
            WHEN coalesce(duplicate_of, serial) IN (FROM opted_out_photos) THEN 'opted out'
            WHEN reason IS NOT NULL THEN reason
            WHEN conflict THEN 'disputed'
            WHEN label IS NULL THEN 'no label'
            WHEN label = 'other_food' THEN 'labelled other_food'
        END
        FROM current_photos SEMI JOIN staged USING (id)
    """)
    return dict(result.fetchall())


def find_takedown_photos(catalog: Catalog) -> list[tuple[str, str, list[str]]]:
    """Return the id, reason and release names of each released photo that was erased or has opted out."""
    return catalog.execute("""
        SELECT id, if(junk_reason IS NOT DISTINCT FROM 'forgotten', 'forgotten', 'opted out') AS reason,
            list(name ORDER BY run)
        FROM release_photos JOIN releases USING (run) JOIN photos USING (serial)
        WHERE is_complete
            AND (junk_reason = 'forgotten' OR coalesce(duplicate_of, serial) IN (FROM opted_out_photos))
        GROUP BY ALL ORDER BY reason, id
    """).fetchall()


def count_erased_photos(catalog: Catalog) -> dict[str, int]:
    """Return the number of photos that `forget` has erased from each release that has lost any, by name."""
    result = catalog.execute("""
        SELECT name, count(*) FROM release_photos JOIN releases USING (run) JOIN photos USING (serial)
        WHERE junk_reason = 'forgotten' GROUP BY name
    """)
    return dict(result.fetchall())


def count_disputed_photos(catalog: Catalog) -> int:
    """Return the number of active photos that have no label until a verdict."""
    return int(catalog.fetch_value("SELECT count(*) FROM current_photos WHERE conflict AND state = 'active'"))
