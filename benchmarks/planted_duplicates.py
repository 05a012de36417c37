"""Real embeddings of edited duplicates, whose originals are photos of indian40."""

import random
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import load_labelled_project
from benchmarks.duplicate_sets import HARD_EDITS, make_copies
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.curation.layout_descriptor import LayoutEncoder
from foodcurate.models.embedders import load_embedder
from foodcurate.models.encoder import encode_files
from foodcurate.models.hub import get_cache_directory

EDITS = {edit.__name__: edit for edit in make_copies.EDITS} | HARD_EDITS
SEED = 1  # Of the edits. The candidate search was tuned on those of seed 0.
DUPLICATE_COUNT = 50 * len(EDITS)


def sample_original_indices(listing):
    """Return the indices in `listing` that get a duplicate. No synthetic vector derives from them."""
    active_indices = [index for index, row in enumerate(listing) if row["state"] == "active"]
    return random.Random(0).sample(active_indices, DUPLICATE_COUNT)


def load_planted_duplicates():
    """Return cached arrays of each duplicate's original index, edit name, embedding and layout descriptor."""
    cache_path = get_cache_directory("benchmarks") / f"planted copies {SEED}.npz"
    if not cache_path.exists():
        project, rng = load_labelled_project("indian40"), random.Random(SEED)
        listing = project.list()
        original_indices = sample_original_indices(listing)
        edit_names = list(islice(cycle(EDITS), DUPLICATE_COUNT))
        with tempfile.TemporaryDirectory() as temporary_directory:
            paths = [Path(temporary_directory) / f"{photo_index}.jpg" for photo_index in original_indices]
            for photo_index, edit_name, path in zip(original_indices, edit_names, paths, strict=True):
                original_path = project.workspace.get_original_path(listing[photo_index]["id"])
                edited_image = EDITS[edit_name](Image.open(original_path).convert("RGB"), rng)
                edited_image.save(path, quality=rng.randint(50, 85))
            embeddings, layouts = (
                np.stack(list(encode_files(encoder, paths)))
                for encoder in (load_embedder(DEFAULT_EMBEDDER), LayoutEncoder())
            )
        np.savez(
            cache_path, originals=original_indices, edits=edit_names, vectors=embeddings, layouts=layouts
        )
    return np.load(cache_path)
