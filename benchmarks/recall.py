"""Recall of candidate generation, for real duplicate pairs that are appended to a project's vectors."""

from collections import Counter

import numpy as np

from benchmarks.common import report_metric
from benchmarks.planted_duplicates import load_planted_duplicates
from foodcurate.curation.candidates import DuplicateCandidateIndex
from foodcurate.curation.layout_descriptor import CROP_SCALES
from foodcurate.models.hub import get_cache_directory
from foodcurate.models.neighbours import find_nearest_neighbours
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace


def enable_exact_search(index):
    """Patch `index` to compare each query with every row, in the same transformed space."""

    class TransformedRows:
        def __len__(self):
            return len(index.vectors)

        def __getitem__(self, rows):
            return index.transform_vectors(index.vectors[rows])

    index.search_transformed = lambda queries, count: find_nearest_neighbours(
        queries, TransformedRows(), count
    )


def measure_candidate_recall(embedding_file, layout_file, photo_count):
    """Append the planted pairs after `photo_count` rows, and report the fraction proposed as candidates."""
    planted = load_planted_duplicates()
    source_workspace = Workspace(get_cache_directory("benchmarks") / "indian40 labelled")
    for vector_file, key in ((embedding_file, "vectors"), (layout_file, "layouts")):
        source_vectors = VectorFile(source_workspace, vector_file.model_name).read_vectors()
        vector_file.write_vectors(
            photo_count, np.vstack([source_vectors[planted["originals"]], planted[key]])
        )
    pair_count = len(planted["originals"])
    originals, duplicates = photo_count + np.arange(2 * pair_count).reshape(2, -1)
    candidate_index = DuplicateCandidateIndex(embedding_file, layout_file, photo_count + 2 * pair_count)

    def is_retrieved(query_indices, expected_indices):
        layouts = np.hsplit(layout_file.read_vectors()[query_indices], len(CROP_SCALES))
        neighbours = candidate_index.find_neighbours(embedding_file.read_vectors()[query_indices], layouts)
        return (neighbours == expected_indices[:, None]).any(axis=1)

    hits, reverse_hits = is_retrieved(duplicates, originals), is_retrieved(originals, duplicates)
    for index in (candidate_index.embedding_index, *candidate_index.layout_indexes):
        enable_exact_search(index)
    exact_only_count = 0 if hits.all() else is_retrieved(duplicates[~hits], originals[~hits]).sum()
    print(
        f"of {pair_count} duplicates, the index proposes {hits.sum()}; exact search adds {exact_only_count}"
    )
    print(f"missed: {dict(Counter(planted['edits'][~hits].tolist()))}")
    report_metric(
        "recall relative to exact search", hits.sum() / (hits.sum() + exact_only_count), at_least=0.99
    )
    report_metric("recall if the original came first", hits.mean(), at_least=0.99)
    report_metric("recall if both are new", (hits | reverse_hits).mean(), at_least=0.99)
