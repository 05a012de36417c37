"""Typed entries of the `marks` table, which records the progress of each pipeline stage.

Any module may load an entry. Only the owner named above it saves it.
"""

import json
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, astuple, dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from foodcurate.storage.catalog import Catalog


@dataclass(frozen=True)
class StateEntry[T]:
    """One row of the `marks` table. Its `key` and the JSON that `encode` returns are part of the format."""

    key: str
    default: T
    decode: Callable[[Any], T] = deepcopy
    encode: Callable[[Any], object] = deepcopy

    def load(self, catalog: Catalog) -> T:
        """Return the stored value, or a copy of the default if it is missing or null."""
        json_value = self.load_json(catalog)
        return deepcopy(self.default) if json_value is None else self.decode(json_value)

    def load_json(self, catalog: Catalog) -> object:
        """Return the stored JSON value without decoding it, or None if it is missing."""
        json_text = catalog.fetch_value("SELECT value FROM marks WHERE name = ?", self.key)
        return None if json_text is None else json.loads(json_text)

    def save(self, catalog: Catalog, value: T) -> None:
        """Replace the stored value with `value`."""
        json_text = json.dumps(None if value is None else self.encode(value))
        catalog.execute("DELETE FROM marks WHERE name = ?", self.key)
        catalog.execute("INSERT INTO marks VALUES (?, ?)", self.key, json_text)


def _declare_record[T: DataclassInstance](
    key: str, record_type: type[T], json_keys: Sequence[str] = ()
) -> StateEntry[T | None]:
    """Return an entry that stores a flat dataclass under `json_keys`, by default its field names."""
    json_keys = json_keys or [field.name for field in fields(record_type)]
    return StateEntry(
        key,
        None,
        decode=lambda json_value: record_type(*(json_value[json_key] for json_key in json_keys)),
        encode=lambda record: dict(zip(json_keys, astuple(record), strict=True)),
    )


@dataclass(frozen=True)
class PhotoTotals:
    """The row counts of the catalog at one moment."""

    photos: int
    origins: int
    curated: int  # Photos below this index have been through every step of curation.


@dataclass(frozen=True)
class ClusteringCheckpoint:
    """The inputs of the last full k-means run."""

    embedder_key: str  # The directory name of the embedder's vector file.
    photo_count: int


@dataclass(frozen=True)
class ScoringCheckpoint:
    """The inputs when all photos were last scored, and the `totals` when any last was."""

    model_fingerprint: str
    pool_size: int
    totals: PhotoTotals


@dataclass(frozen=True)
class AuditSettings:
    """The target precision of an audit, and the minimum confidence of its candidates."""

    target: float
    confidence: float


@dataclass(frozen=True)
class AuditAttempt:
    """An audit that was closed after a person had labelled some of its sample."""

    outcome: str  # "accepted", "failed" or "dropped".
    target: float
    sample: int
    errors: int | None  # None if the audit was dropped.
    request: str | None  # The request id of the accepted labels.


@dataclass(frozen=True)
class LabelCheckCheckpoint:
    """The length of the label log at the last label check, and the photos whose labels looked wrong."""

    log_length: int
    photo_indices: list[int]


@dataclass(frozen=True)
class ModelVersion:
    """A trained model that has been promoted."""

    number: int
    classes: list[str]
    weight: float  # Its weight in the ensemble with the suggester, tuned on validation labels.
    predicts: bool = False  # Whether `predict` uses it in place of the suggester.

    @property
    def is_in_use(self) -> bool:
        """Whether it has any part in suggestions or predictions."""
        return bool(self.weight or self.predicts)


@dataclass(frozen=True)
class ModelProvenance:
    """What a model was trained on, recorded when its job was built."""

    dataset_version: int
    trained_at: str  # ISO 8601, in UTC.
    seed: int
    foodcurate_version: str
    embedder: str
    training_label_count: int


@dataclass(frozen=True)
class RetrainCheckpoint:
    """The length of the label log, and the Unix time, when the latest training job was built."""

    log_length: int
    time: float


@dataclass(frozen=True)
class TrainingRunMetadata:
    """What a project records of a training job, in order to evaluate its model later."""

    fingerprint: str
    backbone: str
    classes: list[str]
    labelled: int
    unlabelled: int
    shortfall: str  # Describes the classes that had too few labels to be trained.
    log_length: int
    time: float


# Owner: storage.migration
FORMAT_VERSION = StateEntry("format", 0)

# Owner: storage.class_lists
CLASS_PARENTS = StateEntry[dict[str, str]]("class parents", {})
CLASS_GROUPS = StateEntry[list[str]]("class groups", [])  # A view reads it too.

# Owner: storage.curation
ANALYSIS_EMBEDDER = StateEntry[str | None]("examined with", None)

# Owner: storage.derived_state
CURATION_CACHE_KEY = StateEntry[list[object] | None]("curation", None)
GROUPED_TOTALS = _declare_record("grouped", PhotoTotals)
SUGGESTION_CACHE_KEY = StateEntry[str | None]("suggested", None)
SCORING_CHECKPOINT = StateEntry[ScoringCheckpoint | None](
    "scored",
    None,
    decode=lambda json_value: ScoringCheckpoint(
        json_value["basis"][0], json_value["basis"][1], PhotoTotals(**json_value["totals"])
    ),
    encode=lambda checkpoint: {
        "basis": [checkpoint.model_fingerprint, checkpoint.pool_size],
        "totals": asdict(checkpoint.totals),
    },
)
OVERRIDE_COUNT = StateEntry("overruled", 0)

# Owner: storage.audits
OPEN_AUDIT = _declare_record("audit", AuditSettings)
AUDIT_SEED = StateEntry[int | None]("audit seed", None)
AUDIT_ATTEMPTS = StateEntry[list[AuditAttempt]](
    "audit attempts",
    [],
    decode=lambda json_value: [AuditAttempt(**attempt_fields) for attempt_fields in json_value],
    encode=lambda attempts: [asdict(attempt) for attempt in attempts],
)

# Owner: storage.label_checks
LABEL_CHECK = _declare_record("label check", LabelCheckCheckpoint)

# Owner: inference.unknown_names
UNKNOWN_NAMES = StateEntry[list[str]]("unknown names", [])

# Owner: storage.models
PROMOTED_MODELS = StateEntry[list[ModelVersion]](
    "promoted",
    [],
    decode=lambda json_value: [ModelVersion(**model_fields) for model_fields in json_value],
    encode=lambda models: [asdict(model) for model in models],
)

# Owner: curation.regrouping
CURATED_COUNT = StateEntry("curated", 0)  # storage.filters reads it in SQL too.
FINALISED_COUNT = StateEntry("settled", 0)  # Photos below this index had splits after a complete curation.
KEPT_JUNK_REASONS = StateEntry[list[str] | None]("kept junk", None)  # A view reads it too.

# Owner: curation.clustering
CLUSTERING_CHECKPOINT = _declare_record("clustered", ClusteringCheckpoint, ("by", "photos"))

# Owner: foodcurate_crawlers.class_deficits
EXHAUSTED_CLASSES = StateEntry[dict[str, list[str]]]("drained", {})  # By source name.

# Owner: workflows.retraining.promotion
LAST_RETRAIN = _declare_record("retrained", RetrainCheckpoint, ("labels", "time"))
ROLLED_BACK_MODELS = StateEntry[list[int]]("rolled back", [])

# Owner: workflows.retraining.retention
PERIODIC_MODELS = StateEntry[list[int]]("periodic models", [])  # Those that periodic retraining may delete.
PERIODIC_EXPORTS = StateEntry[list[int]]("periodic exports", [])

# Owner: workflows.forget.run
PENDING_ERASURE_IDS = StateEntry[list[str]]("forgetting", [])  # The photos of an unfinished `forget`.

# Owner: workflows.recovery.backup_registry
BACKUP_DIRECTORIES = StateEntry[list[str]]("backups", [])

# Owner: experiments.directory_project
SIMULATION_SOURCE = StateEntry[list[object] | None]("simulated folder", None)  # Path, classes, embedder.


# Owner: storage.vectors
def get_vector_shape_entry(model_name: str) -> StateEntry[tuple[int, int]]:
    """Return the entry for the committed row count and the dimension of `model_name`'s vector file."""
    return StateEntry(f"vectors {model_name}", (0, 0), decode=tuple)


# Owner: workflows.retraining.retrain
def get_packed_job_entry(fingerprint: str) -> StateEntry[TrainingRunMetadata | None]:
    """Return the entry for the metadata of the packed job with this `fingerprint`."""
    return _declare_record(f"packed {fingerprint}", TrainingRunMetadata)


# Owner: workflows.retraining.provenance
def get_provenance_entry(fingerprint: str) -> StateEntry[ModelProvenance | None]:
    """Return the entry for the provenance of the training job with this `fingerprint`."""
    return _declare_record(f"provenance {fingerprint}", ModelProvenance)
