"""The suggester's current prediction for each photo."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foodcurate.storage.catalog import Catalog


def build_suggestion_table(
    photo_indices: NDArray[Any],
    labels: Sequence[str],
    ranking: NDArray[Any],
    confidence: NDArray[Any],
    is_out_of_distribution: NDArray[np.bool_],
) -> Any:
    """Return an Arrow table for `replace_suggestions`, so that it is built outside the catalog lock.

    Each row of `ranking` holds indices into `labels`, most probable first.
    """
    label_array, runners_up = pa.array(labels), ranking[:, 1:]
    offsets = np.arange(len(photo_indices) + 1, dtype=np.int32) * runners_up.shape[1]
    return pa.table(
        {
            "photo": photo_indices,
            "suggestion": label_array.take(ranking[:, 0]),
            "confidence": confidence,
            "is_out_of_distribution": is_out_of_distribution,
            "runners_up": pa.ListArray.from_arrays(offsets, label_array.take(runners_up.ravel())),
        }
    )


def replace_suggestions(catalog: Catalog, table: Any) -> None:
    """Insert or replace the suggestions of the photos in the Arrow `table`."""
    catalog.connection.register("new_suggestions", table)
    catalog.execute("""
        DELETE FROM suggestions WHERE photo IN (SELECT photo FROM new_suggestions);
        INSERT INTO suggestions BY NAME FROM new_suggestions
    """)


def clear_suggestions(catalog: Catalog) -> None:
    """Delete all suggestions."""
    catalog.execute("DELETE FROM suggestions")


def find_most_confident_photos(catalog: Catalog) -> list[int]:
    """Return the indices of the five most confident photos of each suggested label."""
    return catalog.fetch_column(
        "SELECT unnest(arg_max(photo, confidence, 5)) FROM suggestions GROUP BY suggestion"
    )


def load_scoring_candidates(catalog: Catalog, photo_count: int) -> list[Any]:
    """Return four arrays over the active photos below `photo_count`, for `PoolScorer` to order them.

    They are the photo index, a hash of the suggestion, the confidence, and a tier: 0 for a labelled held-out
    photo, 1 for an unlabelled training photo, 2 for a labelled one, and 3 for the rest.
    """
    query = """
        SELECT serial, hash(suggestion) AS suggestion_hash, coalesce(confidence, 0) AS confidence,
            if(split = 'train', if(label IS NULL, 1, 2), if(label IS NULL, 3, 0)) AS tier
        FROM current_photos LEFT JOIN suggestions ON photo = serial WHERE state = 'active' AND serial < ?
    """
    return catalog.fetch_arrays(query, photo_count)
