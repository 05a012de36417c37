"""What labels and suggestions tell the crawler. No query here reads a test photo's label or suggestion."""

from dataclasses import dataclass

from foodcurate.core.splits import TEST, TRAIN, VAL
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, UPLOAD_SOURCE, URL_LIST_SOURCE


@dataclass(frozen=True)
class JudgedOrigin:
    """An origin of a crawled photo that a person has annotated."""

    source: str
    query: str | None
    page: str
    caption: str
    is_rejected: bool  # It is junk or other food, or was only marked as not its suggestion.


def count_photos_by_class(catalog: Catalog, max_confidence: float) -> list[tuple[str, int, int, int]]:
    """Return each class name with its labelled photos, its suggested ones, and the informative of the latter.

    An informative photo is in the training split, with a confidence below `max_confidence`. An unlabelled
    photo that the out-of-distribution detector rejects counts for no class.
    """
    return catalog.execute(
        """
        SELECT coalesce(label, suggestion) AS name, count(label), count(*) - count(label),
            count(*) FILTER (label IS NULL AND split = $2 AND confidence < $3)
        FROM current_photos LEFT JOIN (FROM suggestions WHERE NOT is_out_of_distribution) ON photo = serial
        WHERE state = 'active' AND split <> $1 AND name IS NOT NULL GROUP BY name
        """,
        TEST,
        TRAIN,
        max_confidence,
    ).fetchall()


def count_suggestion_outcomes(catalog: Catalog) -> list[tuple[str, str | None, int]]:
    """Return each pair of a suggestion and a person's label, which is None for a rejection, with its count.

    The suggestion was never fitted to the label: it is the one shown with a training photo, or the current
    one of a validation photo.
    """
    return catalog.execute(
        """
        WITH shown AS (
            SELECT photo, arg_min(coalesce(suggested, label), seq) AS suggested FROM effective_annotations
            WHERE is_independent AND (suggested IS NOT NULL OR verdict = 'is_not') GROUP BY photo
        )
        SELECT if(split = $1, suggestion, suggested) AS name, label, count(*)
        FROM current_photos
        LEFT JOIN suggestions ON suggestions.photo = serial LEFT JOIN shown ON shown.photo = serial
        WHERE name IS NOT NULL AND duplicate_of IS NULL AND NOT conflict
            AND method IS DISTINCT FROM 'accepted' AND (split = $2 OR split = $1 AND label IS NOT NULL)
        GROUP BY name, label
        """,
        VAL,
        TRAIN,
    ).fetchall()


def load_judged_origins(catalog: Catalog) -> list[JudgedOrigin]:
    """Return the origins, from sites and APIs, of the photos that a person has labelled or rejected."""
    result = catalog.execute(
        """
        WITH negatives AS (
            SELECT DISTINCT photo FROM effective_annotations WHERE verdict = 'is_not' AND NOT is_automatic
        )
        SELECT source, coalesce(details->>'query', details->>'feed'), page, coalesce(caption, ''),
            label IS NULL OR label IN ('junk', 'other_food')
        FROM origins JOIN current_photos ON serial = origins.photo
        LEFT JOIN negatives ON negatives.photo = serial
        WHERE NOT list_contains($1, source) AND contains(page, '://') AND split <> $2
            AND duplicate_of IS NULL AND NOT conflict
            AND if(label IS NULL, negatives.photo IS NOT NULL, method NOT IN ('accepted', 'scripted'))
        """,
        [IMPORT_SOURCE, UPLOAD_SOURCE, URL_LIST_SOURCE],
        TEST,
    )
    return [JudgedOrigin(*row) for row in result.fetchall()]
