"""Acceptance of confident suggestions as labels, after a person has audited a random sample of them."""

import uuid
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import ClassList
from foodcurate.core.display import Displayable
from foodcurate.core.errors import FoodcurateError
from foodcurate.labelling.error_bound import compute_precision_lower_bound, find_sample_size
from foodcurate.storage import audits, labels, pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import AuditAttempt, AuditSettings
from foodcurate.storage.workspace import Workspace

DEFAULT_PRECISION = 0.95
MACHINE_ANNOTATOR = "foodcurate"


@dataclass(frozen=True)
class AcceptResult(Displayable):
    """The progress or outcome of an audit."""

    stage: Literal["auditing", "accepted", "failed"]
    target: float  # The required precision.
    candidates: int
    sample: int
    waiting: int  # Sampled photos that are still unlabelled.
    errors: int = 0
    bound: float | None = None  # The lower confidence bound on precision.
    accepted: int = 0
    attempt: int = 1  # Since the last acceptance. A later attempt needs a larger sample.


def run_auto_accept(
    workspace: Workspace, precision: float | None, min_confidence: float | None
) -> AcceptResult:
    """Evaluate the open audit, or start one for `precision` on suggestions of at least `min_confidence`."""
    classes = workspace.load_config().class_list
    with workspace.write() as catalog:
        audit = pipeline_state.OPEN_AUDIT.load(catalog)
        if audit is None:
            precision = DEFAULT_PRECISION if precision is None else precision
            return _start_audit(catalog, classes, precision, min_confidence)
        if precision not in (None, audit.target) or min_confidence not in (None, audit.confidence):
            # A target chosen after the sample is labelled would invalidate the bound.
            raise FoodcurateError(
                f"An audit for precision {audit.target} is open. Finish it, or drop it with --undo."
            )
        return _evaluate_audit(catalog, classes, audit.target)


def undo_auto_accept(workspace: Workspace) -> int:
    """Discard the open audit, or else revert the last accepted labels. Return the reverted label count."""
    with workspace.write() as catalog:
        if audit := pipeline_state.OPEN_AUDIT.load(catalog):
            # Dropping an audit that is going badly is a failed attempt too. An unlabelled sample is not
            # recorded, and keeps its seed, so that it cannot be exchanged for another.
            sample_size, annotated_count = audits.count_sampled_photos(catalog)
            attempt = AuditAttempt("dropped", audit.target, sample_size, None, None)
            audits.close_audit(catalog, attempt if annotated_count else None)
            return 0
        request_id = audits.find_last_accept_request(catalog)
        if request_id is None:
            raise FoodcurateError("There is no open audit, and no accepted label to undo.")
        return labels.undo_request(catalog, request_id)


def _start_audit(
    catalog: Catalog, classes: ClassList, precision: float, min_confidence: float | None
) -> AcceptResult:
    if not 0.5 <= precision <= 0.999:
        raise FoodcurateError(f"precision must be between 0.5 and 0.999, got {precision}.")
    if min_confidence is None:
        min_confidence = precision
    if not 0 <= min_confidence <= 1:
        raise FoodcurateError(f"min_confidence must be between 0 and 1, got {min_confidence}.")
    candidates = audits.find_audit_candidates(catalog, classes.names, min_confidence)
    attempt = audits.get_attempt_number(catalog)
    sample_size = find_sample_size(len(candidates), precision, attempt)
    if sample_size is None:
        repeat_note = f" This is attempt {attempt}, which needs a larger sample." if attempt > 1 else ""
        raise FoodcurateError(
            f"Only {len(candidates):,} unlabelled suggestions have confidence {min_confidence} or more, "
            f"too few for an audit to save work.{repeat_note} "
            "Confirm them in `foodcurate ui`, or lower the precision."
        )
    photo_indices = np.array(list(candidates))
    sort_keys = np.random.default_rng(audits.get_sample_seed(catalog)).random(photo_indices.max() + 1)
    sample = set(photo_indices[np.argsort(sort_keys[photo_indices])[:sample_size]].tolist())
    audits.open_audit(catalog, candidates, sample, AuditSettings(precision, min_confidence))
    return AcceptResult("auditing", precision, len(candidates), sample_size, sample_size, attempt=attempt)


def _evaluate_audit(catalog: Catalog, classes: ClassList, precision: float) -> AcceptResult:
    candidates = audits.load_audit_rows(catalog)
    sample = [row for row in candidates if row["sampled"]]
    pending_count, attempt = len(audits.find_pending_sample(catalog)), audits.get_attempt_number(catalog)
    result = AcceptResult("auditing", precision, len(candidates), len(sample), pending_count, attempt=attempt)
    if pending_count:
        return result
    # A suggestion that no person confirmed counts as an error.
    error_count = sum(
        not row["by_person"] or classes.find_label(row["label"]) != classes.find_label(row["suggestion"])
        for row in sample
    )
    annotations = [
        Annotation(row["id"], class_name, suggested=class_name)
        for row in candidates
        if not row["sampled"] and row["open"] and (class_name := classes.find_label(row["suggestion"]))
    ]
    bound = compute_precision_lower_bound(
        len(candidates), len(sample), error_count, len(annotations), attempt
    )
    if bound < precision:
        audits.close_audit(catalog, AuditAttempt("failed", precision, len(sample), error_count, None))
        return replace(result, stage="failed", errors=error_count, bound=bound)
    request_id = uuid.uuid4().hex
    audits.close_audit(catalog, AuditAttempt("accepted", precision, len(sample), error_count, request_id))
    accepted_count = labels.append_annotations(
        catalog, annotations, request_id, MACHINE_ANNOTATOR, "accepted"
    )
    return replace(result, stage="accepted", errors=error_count, bound=bound, accepted=accepted_count)
