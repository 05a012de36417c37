"""The suggester and queue of release 0.1.0, from the repository's history, as a baseline."""

import importlib
import io
import re
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from foodcurate.core.arrays import l2_normalise, softmax

RELEASED_COMMIT = "d1b40dd"
ALIAS_WEIGHT = 0.5  # The released total weight of a class's aliases, beside 1 for its name.
PACKAGE_NAME = "released_foodcurate"


@cache
def _import_released_modules():
    """Return the released `suggester` and `selection` modules, imported under `PACKAGE_NAME`."""
    command = ["git", "-C", Path(__file__).parents[1], "archive", RELEASED_COMMIT, "foodcurate"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tempfile.TemporaryDirectory() as directory, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(directory)
        package_directory = Path(directory, "foodcurate").rename(Path(directory, PACKAGE_NAME))
        (package_directory / "__init__.py").unlink()  # It imports the whole product.
        for path in package_directory.rglob("*.py"):
            path.write_text(re.sub(r"\bfrom foodcurate\b", f"from {PACKAGE_NAME}", path.read_text()))
        sys.path.append(directory)
        return [
            importlib.import_module(f"{PACKAGE_NAME}.suggest.{name}") for name in ("suggester", "selection")
        ]


def fit_released_suggester(
    label_count, prototypes, embeddings, labelled_indices, targets, unlabelled_indices
):
    """Return the released suggester as a function from embeddings to probabilities.

    The parameters are those of `Suggester`.
    """
    module, _ = _import_released_modules()
    anchors = prototypes and module.Anchors(
        _blend_aliases(prototypes), prototypes.generic_food, prototypes.vocabulary_dishes
    )
    suggester = module.Suggester(
        label_count, anchors, embeddings, labelled_indices, targets, unlabelled_indices
    )
    return lambda queries: softmax(suggester.log_probabilities(queries))


def sample_by_released_queue(pool, count):
    """Return the rows of the `SamplingPool` `pool` that the released `next` selects."""
    _, module = _import_released_modules()
    return module.select(
        pool.embeddings, pool.probabilities, pool.labelled_embeddings, pool.labelled_targets, count
    )


def _blend_aliases(prototypes):
    vectors, alias_counts = prototypes.classes.copy(), np.bincount(prototypes.text_classes) - 1
    for class_index, alias in prototypes.alternatives:
        vectors[class_index] += ALIAS_WEIGHT * alias / alias_counts[class_index]
    return l2_normalise(vectors)
