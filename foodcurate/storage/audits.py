"""The audits of `foodcurate accept`: a snapshot of the open one's suggestions, and the closed attempts."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import AuditAttempt, AuditSettings


def find_audit_candidates(
    catalog: Catalog, class_names: Sequence[str], min_confidence: float
) -> dict[int, str]:
    """Return, by photo index, the unconfirmed training suggestions in `class_names` at `min_confidence`."""
    query = """
        SELECT serial, suggestion FROM current_photos JOIN suggestions ON photo = serial
        WHERE state = 'active' AND label IS NULL AND split = 'train' AND suspected_junk_reason IS NULL
            AND NOT conflict AND NOT is_out_of_distribution
            AND list_contains(?, suggestion) AND confidence >= ?
        ORDER BY serial
    """
    return dict(catalog.execute(query, list(class_names), min_confidence).fetchall())


def get_sample_seed(catalog: Catalog) -> int:
    """Return the random seed of the next sample. It changes only when an attempt is recorded."""
    if (seed := pipeline_state.AUDIT_SEED.load(catalog)) is None:
        pipeline_state.AUDIT_SEED.save(catalog, seed := secrets.randbits(52))
    return seed


def open_audit(
    catalog: Catalog, suggestions: Mapping[int, str], sample: Collection[int], settings: AuditSettings
) -> None:
    """Store the candidate `suggestions` by photo index, the indices in the `sample`, and the `settings`."""
    rows = [
        {"photo": photo_index, "suggestion": suggestion, "sampled": photo_index in sample}
        for photo_index, suggestion in suggestions.items()
    ]
    catalog.create_staging_table(rows, photo="INTEGER", suggestion="VARCHAR", sampled="BOOLEAN")
    catalog.execute("INSERT INTO audit SELECT * FROM staged")
    pipeline_state.OPEN_AUDIT.save(catalog, settings)


def find_pending_sample(catalog: Catalog) -> list[int]:
    """Return the indices of the sampled photos that are still unlabelled, in random order."""
    return catalog.fetch_column("""
        SELECT serial FROM current_photos
        WHERE serial IN (SELECT photo FROM audit WHERE sampled) AND state = 'active' AND label IS NULL
        ORDER BY id
    """)


def count_sampled_photos(catalog: Catalog) -> tuple[int, int]:
    """Return the size of the sample, and how many of its photos have been given a label, even if undone."""
    query = """
        SELECT count(*), count(*) FILTER (
            photo IN (SELECT photo FROM label_events WHERE verdict = 'is' AND method <> 'accepted')
        )
        FROM audit WHERE sampled
    """
    ((sample_size, annotated_count),) = catalog.execute(query).fetchall()
    return sample_size, annotated_count


def load_audit_rows(catalog: Catalog) -> list[dict[str, Any]]:
    """Return each candidate with its current label, and whether its suggestion can still be accepted."""
    return catalog.fetch_rows("""
        SELECT id, suggestion, sampled, label,
            -- A grid preselects the suggestion, so its labels cannot verify it.
            coalesce(method IN ('single', 'csv'), false) AS by_person,
            state = 'active' AND label IS NULL AND NOT conflict AND split = 'train' AND NOT EXISTS (
                SELECT 1 FROM effective_annotations annotation
                WHERE annotation.photo = serial AND verdict = 'is_not' AND annotation.label = suggestion
            ) AND serial NOT IN (SELECT photo FROM suggestions WHERE is_out_of_distribution) AS open
        FROM audit JOIN current_photos ON serial = audit.photo ORDER BY serial
    """)


def close_audit(catalog: Catalog, attempt: AuditAttempt | None) -> None:
    """Delete the open audit's candidates and settings, and record `attempt` unless it is None."""
    catalog.execute("DELETE FROM audit")
    pipeline_state.OPEN_AUDIT.save(catalog, None)
    if attempt:
        pipeline_state.AUDIT_ATTEMPTS.save(catalog, [*pipeline_state.AUDIT_ATTEMPTS.load(catalog), attempt])
        pipeline_state.AUDIT_SEED.save(catalog, None)


def get_attempt_number(catalog: Catalog) -> int:
    """Return 1 plus the number of recorded attempts since the last acceptance that has not been undone."""
    request_id = find_last_accept_request(catalog)
    attempts = pipeline_state.AUDIT_ATTEMPTS.load(catalog)
    return next(
        (
            age
            for age, attempt in enumerate(reversed(attempts), 1)
            if request_id and attempt.request == request_id
        ),
        len(attempts) + 1,
    )


def find_last_accept_request(catalog: Catalog) -> str | None:
    """Return the request id of the latest accepted labels that have not been undone, or None."""
    request_id: str | None = catalog.fetch_value(
        "SELECT arg_max(request, seq) FROM effective_annotations WHERE method = 'accepted'"
    )
    return request_id
