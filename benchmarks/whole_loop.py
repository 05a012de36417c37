"""Indian-13 as a recipe site on loopback: crawl, curate, label in a browser, retrain, export.

Usage: python -m benchmarks.whole_loop NEW_DIRECTORY
"""

import random
import sys
from pathlib import Path

from torchvision.datasets import ImageFolder

from benchmarks.common import list_indian_13_files, print_duration
from benchmarks.reporting import report_metric
from foodcurate import Project
from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.storage.blobs import compute_photo_id
from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate.workflows.summaries.curation import format_curation_summary
from foodcurate.workflows.summaries.training import format_retrain_summary
from tests.browser import DESKTOP_VIEWPORT, Annotator, launch_chromium


def main(project_directory):
    paths = list_indian_13_files()
    random.Random(0).shuffle(paths)
    true_labels = {compute_photo_id(path.read_bytes()): path.parent.name for path in paths}
    project = Project.init(project_directory, "indian-13")

    # The titles name no dish, so that the suggestions rest on the photos alone.
    with (
        serve_recipes([Recipe("Recipe", path.read_bytes()) for path in paths]) as url,
        print_duration("crawl"),
    ):
        print(format_crawl_summary(project.crawl("recipes", urls=[url], delay=0)))
    with print_duration("curate"):
        print(format_curation_summary(project.curate()))
    active_rows = [row for row in project.list(held_out_suggestions=True) if row["state"] == "active"]
    correct_count = sum(row["suggestion"] == true_labels[row["id"]] for row in active_rows)
    report_metric("suggestions correct before any label", correct_count / len(active_rows), at_least=0.95)

    server = project.ui(port=0, annotator="benchmark script")
    with launch_chromium() as browser, print_duration("label"):
        annotator = Annotator(browser.new_page(viewport=DESKTOP_VIEWPORT), server.url)
        annotator.label_all_photos(true_labels)
    server.close()
    labelled_rows = [row for row in project.list() if row["state"] == "active" and row["label"]]
    correct_count = sum(row["label"] == true_labels[row["id"]] for row in labelled_rows)
    print(
        f"{len(labelled_rows)} of {len(active_rows)} labelled, {correct_count} correctly, "
        f"in {annotator.action_count} actions"
    )

    with print_duration("retrain"):
        print(format_retrain_summary(project.retrain()))
    with print_duration("export"):
        project.export(project_directory / "dataset")
    for split in ("train", "val", "test"):
        dataset = ImageFolder(project_directory / "dataset" / split)
        print(
            f"ImageFolder loads {split}: {sum(1 for _ in dataset)} photos of {len(dataset.classes)} classes"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
