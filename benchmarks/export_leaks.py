"""Whether duplicates leak across the splits of an export, by two checks that share no code with curation.

Usage: python -m benchmarks.export_leaks PHOTOS [--hard] [--seed N]

Duplicates of PHOTOS are generated, and each file gets a random split, so that the imported dataset leaks.
One check uses the ground-truth duplicate groups. The other uses only pixels.
"""

import argparse
import csv
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import list_photo_files, report_metric
from benchmarks.duplicate_sets import build_hard_set, make_copies
from foodcurate import Project

SPLIT_FRACTIONS = {"train": 0.6, "val": 0.2, "test": 0.2}
MIN_CORRELATION = 0.9


def find_leaking_groups(splits_by_file, groups_by_file):
    """Return the ground-truth duplicate groups that have files in more than one split."""
    splits_by_group = defaultdict(set)
    for file_name, split in splits_by_file.items():
        splits_by_group[groups_by_file[file_name]].add(split)
    return [group for group, splits in splits_by_group.items() if len(splits) > 1]


def compute_gradient_vectors(images):
    """Return the L2-normalised horizontal and vertical gradients of each of the greyscale `images`."""
    gradients = np.hstack([np.diff(images, axis=axis).reshape(len(images), -1) for axis in (1, 2)])
    return gradients / (np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-9)


def find_correlated_pairs(directory):
    """Return the pairs of files in different splits whose gradients correlate at 33 px, mirrored or not."""
    paths = sorted(directory.glob("*/*/*.jpg"))
    images = np.array([Image.open(path).convert("L").resize((33, 33)) for path in paths], float)
    vectors, mirrored_vectors = compute_gradient_vectors(images), compute_gradient_vectors(images[:, :, ::-1])
    correlations = np.maximum(vectors @ vectors.T, vectors @ mirrored_vectors.T)
    splits = np.array([path.parts[-3] for path in paths])
    return np.argwhere(np.triu(correlations >= MIN_CORRELATION) & (splits[:, None] != splits))


def report_leaks(title, directory, splits_by_file, groups_by_file):
    """Print the leaks that each check finds in `directory`, and return their total."""
    group_count = len(find_leaking_groups(splits_by_file, groups_by_file))
    pair_count = len(find_correlated_pairs(directory))
    photo_count = len({groups_by_file[file_name] for file_name in splits_by_file})
    print(
        f"{title}: {len(splits_by_file)} files of {photo_count} photos; "
        f"{group_count} planted groups and {pair_count} correlated pairs leak across splits"
    )
    return group_count + pair_count


def main(photo_directory, use_hard_set, seed):
    with tempfile.TemporaryDirectory() as temporary_directory:
        set_directory, input_directory, project_directory, output_directory = (
            Path(temporary_directory, name) for name in ("set", "input", "project", "output")
        )
        source_paths = list_photo_files(photo_directory)
        build_set = build_hard_set if use_hard_set else make_copies.build
        build_set(source_paths, set_directory, min(150, len(source_paths) // 2), seed)
        with (set_directory / "truth.csv").open() as file:
            groups_by_file = {row["file"]: row["group"] for row in csv.DictReader(file)}
        splits = random.Random(seed).choices(
            list(SPLIT_FRACTIONS), list(SPLIT_FRACTIONS.values()), k=len(groups_by_file)
        )
        imported_splits = dict(zip(groups_by_file, splits, strict=True))
        for file_name, split in imported_splits.items():
            (class_directory := input_directory / split / "food").mkdir(parents=True, exist_ok=True)
            (set_directory / "images" / file_name).rename(class_directory / file_name)

        project = Project.init(project_directory, ["food"])
        project.import_photos(input_directory, labels_from_folders=True)
        project.export(output_directory)
        rows = map(json.loads, (output_directory / "metadata.jsonl").read_bytes().splitlines())
        exported_splits = {Path(row["origin"]).name: row["file_name"].split("/")[0] for row in rows}

        report_leaks("Imported", input_directory, imported_splits, groups_by_file)
        leak_count = report_leaks("Exported", output_directory, exported_splits, groups_by_file)
        report_metric("Leaks in the export", leak_count, at_most=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("photo_directory", type=Path)
    parser.add_argument("--hard", dest="use_hard_set", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
