"""Records the classes whose names the embedder does not seem to know, for `curate`, `status` and the app."""

import numpy as np

from foodcurate.inference.embedding_dataset import EmbeddingDataset
from foodcurate.inference.suggester import Suggester
from foodcurate.storage import pipeline_state
from foodcurate.storage.workspace import Workspace

SUFFICIENT_EXAMPLE_COUNT = 3  # Training labels from which a class no longer depends on its name.


def update_unknown_names(workspace: Workspace, dataset: EmbeddingDataset, suggester: Suggester) -> None:
    """Store the classes whose names `suggester` finds unknown and that have too few examples in `dataset`."""
    lacks_examples = (
        np.bincount(dataset.targets, minlength=len(dataset.labels))[:-1] < SUFFICIENT_EXAMPLE_COUNT
    )
    class_indices = suggester.find_unknown_names() if lacks_examples.any() else ()
    class_names = [dataset.classes.names[index] for index in class_indices if lacks_examples[index]]
    with workspace.read() as catalog:
        if class_names == pipeline_state.UNKNOWN_NAMES.load(catalog):
            return
    with workspace.write() as catalog:
        pipeline_state.UNKNOWN_NAMES.save(catalog, class_names)
