"""Recall of junk detection, and its false-positive rate on real food photos.

Usage: python -m benchmarks.junk [--tuning]

Photos are split in two by a hash of their file names. The thresholds were set on the `--tuning` half.
"""

import hashlib
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.common import DATA_DIRECTORY, list_photo_files, load_curated_project, report_metric
from benchmarks.duplicate_sets import WORDS, make_collage
from foodcurate.api.demo.synthetic_images import DISHES, draw_dish
from foodcurate.storage import curation

FOOD_DATASETS = ("indian40", "fruit_veg", "food101_three", "fast_food_64px")
IMAGES_PER_REASON = 40


class JunkCounts(NamedTuple):
    photo_count: int
    excluded_by_reason: Counter
    suspected_count: int


def is_in_tuning_half(path):
    return hashlib.sha256(Path(path).name.encode()).digest()[0] % 2 == 0


def generate_logo_or_text(rng):
    colour = tuple(rng.randrange(180) for _ in range(3))
    image = Image.new("RGB", (480, 400), rng.choice(["white", "ivory", "lightyellow"]))
    draw = ImageDraw.Draw(image)
    if rng.random() < 0.5:
        draw.regular_polygon((240, 150, 90), rng.randint(3, 9), rng.randrange(90), colour)
        draw.text(
            (240, 310), " ".join(rng.sample(WORDS, 2)).title(), colour, ImageFont.load_default(46), "mm"
        )
    else:
        text = "\n".join(" ".join(rng.sample(WORDS, 5)) for _ in range(11))
        draw.text((20, 20), text, colour, ImageFont.load_default(22), spacing=10)
    return image


def write_synthetic_junk(output_directory, use_tuning_half):
    """Write a subdirectory of images for each junk reason, and return the reasons."""
    rng = random.Random(int(use_tuning_half))
    paths = list_photo_files(DATA_DIRECTORY / "food101_three")
    photos = [Image.open(path) for path in paths if is_in_tuning_half(path) == use_tuning_half]
    generators = {
        "collage": lambda: make_collage(rng.sample(photos, rng.choice([2, 3, 4, 6])), rng),
        "badly blurred": lambda: rng.choice(photos).filter(ImageFilter.GaussianBlur(rng.uniform(6, 16))),
        "logo or text": lambda: generate_logo_or_text(rng),
        "drawing": lambda: draw_dish(rng.choice(DISHES), rng.randrange(10**6)),
    }
    for reason, generate_image in generators.items():
        (output_directory / reason).mkdir(parents=True)
        for index in range(IMAGES_PER_REASON):
            generate_image().save(output_directory / reason / f"{index}.jpg", quality=85)
    return list(generators)


def count_junk(project, path_filter):
    """Count the junk detections among the photos whose path passes `path_filter`, duplicates included."""
    rows = project.list()
    with project.workspace.read() as catalog:
        members = curation.load_group_members(catalog, range(len(rows)))
    photos = [members[index] for index, row in enumerate(rows) if path_filter(Path(row["origins"][0]))]
    excluded_by_reason = Counter(photo["suspected_junk_reason"] for photo in photos if photo["is_junk"])
    suspected_count = sum(bool(photo["suspected_junk_reason"]) and not photo["is_junk"] for photo in photos)
    return JunkCounts(len(photos), excluded_by_reason, suspected_count)


def print_counts(name, counts):
    print(
        f"{name}: {counts.excluded_by_reason.total()} of {counts.photo_count} excluded "
        f"{dict(counts.excluded_by_reason)}, {counts.suspected_count} only suspected"
    )


def compute_excluded_fraction(*dataset_counts):
    excluded_count = sum(counts.excluded_by_reason.total() for counts in dataset_counts)
    return excluded_count / sum(counts.photo_count for counts in dataset_counts)


def main(use_tuning_half):
    counts_by_dataset = {
        name: count_junk(load_curated_project(name), lambda path: is_in_tuning_half(path) == use_tuning_half)
        for name in ("not_food", *FOOD_DATASETS)
    }
    for name, counts in counts_by_dataset.items():
        print_counts(name, counts)
    report_metric(
        "recall on not_food", compute_excluded_fraction(counts_by_dataset["not_food"]), at_least=0.98
    )
    false_positive_rate = compute_excluded_fraction(*(counts_by_dataset[name] for name in FOOD_DATASETS))
    report_metric("fraction of real food retained", 1 - false_positive_rate, at_least=0.995)
    with tempfile.TemporaryDirectory() as temporary_directory:
        photo_directory = Path(temporary_directory) / "planted"
        reasons = write_synthetic_junk(photo_directory, use_tuning_half)
        project = load_curated_project(photo_directory, Path(temporary_directory) / "project")
        for reason in reasons:
            counts = count_junk(project, lambda path, reason=reason: path.parent.name == reason)
            print_counts(f"planted {reason}", counts)


if __name__ == "__main__":
    main("--tuning" in sys.argv)
