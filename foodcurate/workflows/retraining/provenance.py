"""What happens between building a training job and training it."""

from datetime import UTC, datetime

from foodcurate.core.progress import log_message
from foodcurate.core.version import __version__
from foodcurate.export.current_version import build_current_version, save_version
from foodcurate.inference.model_selection import load_validation_labels
from foodcurate.inference.project_classifiers import load_suggester_classifier
from foodcurate.storage import pipeline_state
from foodcurate.storage.pipeline_state import ModelProvenance, TrainingRunMetadata
from foodcurate.storage.workspace import Workspace

NO_VALIDATION_MESSAGE = (
    "No validation photo has a label, so models cannot be compared. The new model will be promoted "
    "unchecked, as the one with the latest labels, unless it is a small network and a fine-tuned tower is "
    "in use. To compare them, label held-out photos in the Decide tab, or with `foodcurate next --held-out`."
)


def prepare_retrain(workspace: Workspace, metadata: TrainingRunMetadata, seed: int) -> None:
    """Record the provenance of the job `metadata`, and say so if no validation label can judge its model.

    Call it before training, since labels keep arriving meanwhile.
    """
    if not len(load_validation_labels(workspace)[0]):
        log_message(NO_VALIDATION_MESSAGE)
    with workspace.read() as catalog:
        if pipeline_state.get_provenance_entry(metadata.fingerprint).load(catalog):
            return
    provenance = build_provenance(workspace, metadata.time, seed)
    with workspace.write() as catalog:
        pipeline_state.get_provenance_entry(metadata.fingerprint).save(catalog, provenance)


def build_provenance(workspace: Workspace, unix_time: float, seed: int) -> ModelProvenance:
    """Return the provenance of a model trained on the current dataset, which is stored as a version."""
    with workspace.acquire_lock("export"):
        version = build_current_version(workspace)
        save_version(workspace, version)
    return ModelProvenance(
        dataset_version=version.header.number,
        trained_at=datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        seed=seed,
        foodcurate_version=__version__,
        embedder=workspace.load_config().curate.embedder,
        training_label_count=load_suggester_classifier(workspace).training_label_count,
    )
