"""The label log, checked against a reference implementation of label resolution."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodcurate.core.annotations import Annotation
from foodcurate.storage import labels
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from tests.properties.support import make_blob, make_deterministic_settings

pytestmark = pytest.mark.slow

BLOBS = [make_blob(photo_index) for photo_index in range(3)]
ANNOTATORS = st.sampled_from(["a", "b"])
REQUESTS = st.tuples(
    ANNOTATORS,
    st.sampled_from(["single", "selection", "csv", "review", "scripted"]),
    st.dictionaries(
        st.sampled_from([blob.id for blob in BLOBS]), st.sampled_from(["pizza", "sushi"]), min_size=1
    ),
)
# Each step sends one of the requests, for the first time or again, or has an annotator try to undo it.
STEPS = st.lists(st.tuples(st.integers(0, 4), st.none() | st.none() | ANNOTATORS), min_size=4, max_size=9)


def resolve_label(votes):
    """Apply the rules of docs/labelling.md to one photo's ordered (annotator, method, label) `votes`."""
    votes = [vote for vote in votes if vote[1] != "scripted"] or votes
    if any(method == "review" for _, method, _ in votes):
        votes = [vote for vote in votes if vote[1] in ("review", "csv")]
    latest_labels = {}
    for annotator, method, label in votes:
        latest_labels = ({} if method in ("review", "scripted") else latest_labels) | {annotator: label}
    return next(iter(latest_labels.values())) if len(set(latest_labels.values())) == 1 else None


def is_overruled_repeat(votes, annotator, label):
    """Return whether `annotator` gave `label` in `votes` before another's active review contradicted it."""
    return any(
        is_active
        and method == "review"
        and reviewer != annotator
        and verdict != label
        and any((vote[0], vote[2]) == (annotator, label) for vote, _ in votes[:index])
        for index, ((reviewer, method, verdict), is_active) in enumerate(votes)
    )


def test_label_log_any_requests_and_undos_only_appends_and_matches_reference(empty_project):
    config = empty_project.workspace.load_config()

    @make_deterministic_settings(25)
    @given(st.lists(REQUESTS, min_size=5, max_size=5), STEPS)
    def check_property(requests, steps):
        catalog.execute("DELETE FROM label_events")
        log, is_active, logged_labels = [], {}, {}  # The dicts are keyed by request index.

        def list_votes(photo_id):
            """Return each logged vote on `photo_id`, with whether it is active."""
            return [
                ((*requests[index][:2], labels_by_id[photo_id]), is_active[index])
                for index, labels_by_id in logged_labels.items()
                if photo_id in labels_by_id
            ]

        for index, undoing_annotator in steps:
            annotator, method, labels_by_id = requests[index]
            if undoing_annotator:
                is_undone = undoing_annotator == annotator and is_active.get(index, False)
                undone_count = labels.undo_request(catalog, str(index), undoing_annotator)
                assert undone_count == len(logged_labels.get(index, ())) * is_undone
                is_active |= {index: False} if is_undone else {}
            else:
                new_labels = {
                    photo_id: label
                    for photo_id, label in labels_by_id.items()
                    if index not in is_active
                    and not (method == "csv" and is_overruled_repeat(list_votes(photo_id), annotator, label))
                }
                annotations = [Annotation(photo_id, label) for photo_id, label in labels_by_id.items()]
                inserted_count = labels.append_annotations(
                    catalog, annotations, str(index), annotator, method
                )
                assert inserted_count == len(new_labels)
                if new_labels:
                    logged_labels[index], is_active[index] = new_labels, True
            previous_log, log = log, labels.load_label_history(catalog)
            assert log[: len(previous_log)] == previous_log
        assert [event["seq"] for event in log] == list(range(1, len(log) + 1))
        assert dict(catalog.execute("SELECT id, label FROM current_photos").fetchall()) == {
            blob.id: resolve_label([vote for vote, is_kept in list_votes(blob.id) if is_kept])
            for blob in BLOBS
        }

    with empty_project.workspace.write() as catalog:
        insert_photos(catalog, [NewPhoto(blob, Origin("import", blob.id)) for blob in BLOBS], config.splits)
        check_property()
