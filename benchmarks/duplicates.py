"""Recall and pair precision of duplicate detection, against the methods of imagededup and CleanVision.

Usage: python -m benchmarks.duplicates PHOTOS [--hard] [--seed N]
"""

import argparse
import csv
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.fft import dctn

from benchmarks.common import list_photo_files, load_curated_project, print_duration, report_metric
from benchmarks.duplicate_sets import build_hard_set, make_copies
from foodcurate.curation.groups import find_connected_components
from foodcurate.models.embedders import load_embedder
from foodcurate.models.encoder import encode_files

IMAGEDEDUP_MODEL = "timm/mobilenetv3_small_100.lamb_in1k"


def compute_perceptual_hash(path):
    thumbnail = Image.open(path).convert("L").resize((32, 32), Image.Resampling.LANCZOS)
    low_frequencies = dctn(np.asarray(thumbnail, float))[:8, :8]
    return (low_frequencies > np.median(low_frequencies)).ravel()


def group_by_adjacency(adjacency_matrix):
    return find_connected_components(np.argwhere(np.triu(adjacency_matrix, 1)).tolist())


def group_with_foodcurate(paths, project_directory):
    """Return the duplicate groups and the canonical photos, as indices into `paths`."""
    rows = load_curated_project(paths[0].parent, project_directory).list()
    index_by_path = {str(path): index for index, path in enumerate(paths)}
    index_by_id = {row["id"]: index_by_path[row["origins"][0]] for row in rows}
    edges = [
        (index_by_path[origin], index_by_id[row["duplicate_of"] or row["id"]])
        for row in rows
        for origin in row["origins"]
    ]
    canonical_indices = {index_by_id[row["id"]] for row in rows if not row["duplicate_of"]}
    return find_connected_components(edges), canonical_indices


def evaluate_groups(method_name, groups, ground_truth):
    """Print and return recall and pair precision. A duplicate is recalled if grouped with its original."""
    pairs = [
        (ground_truth[first], ground_truth[second])
        for group in groups
        for first, second in combinations(group, 2)
    ]
    correct_pairs = [(first, second) for first, second in pairs if first["group"] == second["group"]]
    detected_counts = Counter(
        duplicate["edit"]
        for pair in correct_pairs
        for original, duplicate in (pair, pair[::-1])
        if original["edit"] == "original"
    )
    planted_counts = Counter(row["edit"] for row in ground_truth if row["edit"] != "original")
    recall = detected_counts.total() / planted_counts.total()
    precision = len(correct_pairs) / max(1, len(pairs))
    missed_counts = dict(planted_counts - detected_counts)
    print(f"{method_name}: recall {recall:.1%}, precision {precision:.1%}; missed {missed_counts}")
    return recall, precision


def main(photo_directory, use_hard_set, seed):
    with tempfile.TemporaryDirectory() as temporary_directory:
        set_directory = Path(temporary_directory).resolve() / "set"
        source_paths = list_photo_files(photo_directory)
        build_set = build_hard_set if use_hard_set else make_copies.build
        build_set(source_paths, set_directory, min(150, len(source_paths) // 2), seed)
        with (set_directory / "truth.csv").open() as file:
            ground_truth = list(csv.DictReader(file))
        paths = [set_directory / "images" / row["file"] for row in ground_truth]
        duplicate_count = sum(row["edit"] != "original" for row in ground_truth)
        print(f"{len(paths)} files, {duplicate_count} of them duplicates")

        with print_duration("pHash"):
            hashes = np.array([compute_perceptual_hash(path) for path in paths])
            hamming_distances = (hashes[:, None] != hashes).sum(axis=2)
        with print_duration("CNN"):
            embeddings = np.stack(list(encode_files(load_embedder(IMAGEDEDUP_MODEL), paths)))
        for method_name, adjacency_matrix in {
            "Identical pHash (CleanVision)": hamming_distances == 0,
            "pHash within 10 bits (imagededup)": hamming_distances <= 10,
            "MobileNetV3 cosine >= 0.9 (imagededup)": embeddings @ embeddings.T >= 0.9,
        }.items():
            evaluate_groups(method_name, group_by_adjacency(adjacency_matrix), ground_truth)

        with print_duration("foodcurate import and curate"):
            groups, canonical_indices = group_with_foodcurate(paths, set_directory / "project")
        recall, precision = evaluate_groups("foodcurate", groups, ground_truth)
        report_metric("duplicate recall", recall, at_least=0.95 if use_hard_set else 0.99)
        report_metric("pair precision", precision, at_least=0.99)
        canonical_edits = Counter(
            ground_truth[index]["edit"]
            for group in groups
            if len(group) > 1
            for index in canonical_indices.intersection(group)
        )
        print(f"Canonical photos by edit: {dict(canonical_edits.most_common())}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("photo_directory", type=Path)
    parser.add_argument("--hard", dest="use_hard_set", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
