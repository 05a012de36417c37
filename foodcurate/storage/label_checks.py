"""The stored result of the label check that follows an import."""

from collections.abc import Sequence

from foodcurate.core.label_check import LabelCheck
from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import LabelCheckCheckpoint


def is_check_pending(catalog: Catalog) -> bool:
    """Return whether an import has added a label since the last check."""
    checkpoint = pipeline_state.LABEL_CHECK.load(catalog)
    query = """
        SELECT EXISTS (
            FROM label_events WHERE seq > ? AND verdict = 'is' AND (
                method = 'folder' OR run IN (SELECT id FROM runs WHERE command = 'import')
            )
        )
    """
    return bool(catalog.fetch_value(query, checkpoint.log_length if checkpoint else 0))


def save_label_check(catalog: Catalog, log_length: int, photo_indices: Sequence[int]) -> None:
    """Record that the labels up to `log_length` were checked, and those of `photo_indices` looked wrong."""
    pipeline_state.LABEL_CHECK.save(catalog, LabelCheckCheckpoint(log_length, list(photo_indices)))


def load_label_check(catalog: Catalog) -> LabelCheck | None:
    """Return how many flagged labels still stand, or None if none does and no check is pending."""
    if is_check_pending(catalog):
        return LabelCheck(None)
    checkpoint = pipeline_state.LABEL_CHECK.load(catalog)
    if not checkpoint or not checkpoint.photo_indices:
        return None
    catalog.stage_photo_indices(checkpoint.photo_indices)
    suspect_count = catalog.fetch_value(
        """
        SELECT count(*) FROM current_photos SEMI JOIN staged USING (serial)
        WHERE state = 'active' AND split = 'train' AND labelled_at <= ?
        """,
        checkpoint.log_length,
    )
    return LabelCheck(suspect_count) if suspect_count else None
