"""Clicks and key presses per label, when a script with the true labels operates the app in Chromium.

Usage: python -m benchmarks.effort [indian-13] [indian40] [thai31:PHOTOS_PER_CLASS] [--start]
With --start, it only measures the suggester's accuracy against actions in a new project.
"""

import random
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.common import load_labelled_project, report_metric
from benchmarks.released import fit_released_suggester
from foodcurate import Project
from foodcurate.core.splits import TRAIN
from foodcurate.experiments.simulate.replay import SimulationState, fit_suggester, select_page
from foodcurate.experiments.simulate.run import load_simulation_dataset
from foodcurate.storage import labels, photos
from tests.browser import DESKTOP_VIEWPORT, Annotator, launch_chromium
from tests.support import get_true_label

MAX_ACTIONS_PER_LABEL = {"indian-13": 0.12, "indian40": 0.30, "thai31": 0.30}
START_ACTIONS_PER_CLASS = 3  # The release's accuracy after this many actions is the one to reach.
MISS_RATE = 0.1  # The fraction of wrong tiles that the simulated annotator leaves uncorrected.


def copy_without_labels(source_project, project_directory):
    """Return a copy of `source_project` in `project_directory`, with every annotation undone."""
    project = Project(shutil.copytree(source_project.root, project_directory))
    with project.workspace.write() as catalog:
        for request_id in {event["request"] for event in labels.load_label_history(catalog)}:
            labels.undo_request(catalog, request_id)
    project.curate()
    return project


def score_labels(project, true_labels):
    """Return the number of labelled active photos in `project`, and their accuracy against `true_labels`."""
    rows = [row for row in project.list() if row["state"] == "active" and row["label"]]
    return len(rows), sum(row["label"] == true_labels[row["id"]] for row in rows) / len(rows)


def review_label_issues(annotator, project, true_labels):
    """Make one pass over the label issues that Review lists when it opens. Return the photo count."""
    issue_ids = {item.id for item in project.review("suspects")}
    annotator.open_tab("Review")
    displayed_labels = {row["id"]: row["label"] for row in project.list()}
    reviewed_ids = set()
    while (page_ids := {tile["id"] for tile in annotator.read_tiles()}) and not issue_ids <= reviewed_ids:
        annotator.correct_tiles(true_labels, displayed_labels)
        annotator.press_key("Enter")
        reviewed_ids |= page_ids
    annotator.wait_until_saved()
    return len(reviewed_ids)


def measure_start(source_project, browser):
    """Print the actions that the app needs to reach the held-out accuracy of the release's first pages."""
    task = load_simulation_dataset(source_project.workspace)
    with source_project.workspace.read() as catalog:
        rows = photos.load_labelled_photos(catalog)
    is_training = np.array([row["split"] == TRAIN for row in rows])

    def create_state():
        state = SimulationState(task, 0)
        state.unlabelled_indices, state.test_indices = (
            np.flatnonzero(is_training),
            np.flatnonzero(~is_training),
        )
        return state

    def compute_accuracy(model):
        predictions = model(task.embeddings[~is_training])[:, :-1].argmax(axis=1)
        return round(float(np.mean(predictions == task.true_labels[~is_training])), 3)

    action_budget = START_ACTIONS_PER_CLASS * task.class_count
    released_curve = replay_released_pages(create_state(), compute_accuracy, action_budget)
    state, ids = create_state(), np.array([row["id"] for row in rows])
    curve = [(0, compute_accuracy(fit_suggester(state)))]
    for action_count, page_ids in label_first_pages(source_project, browser, action_budget // 2):
        state.reveal_labels(np.flatnonzero(np.isin(ids[state.unlabelled_indices], page_ids)))
        curve.append((action_count, compute_accuracy(fit_suggester(state))))
    target = max(accuracy for _, accuracy in released_curve)
    released_count, action_count = (
        next((count for count, accuracy in points if accuracy >= target), np.inf)
        for points in (released_curve, curve)
    )
    print(
        f"Actions and accuracy on {(~is_training).sum()} held-out photos\n"
        f"  released: {released_curve}\n  now: {curve}"
    )
    report_metric(
        f"  actions to reach {target:.1%}, released {released_count}",
        action_count,
        at_most=released_count / 2,
    )


def replay_released_pages(state, compute_accuracy, action_budget):
    """Return (actions, accuracy) after each of the release's pages, up to `action_budget`.

    The costs favour the release: one action a page and one a wrong tile, and a refit before every page.
    """
    task, action_count, curve = state.dataset, 0, []
    while True:
        model = fit_released_suggester(
            task.class_count + 1,
            task.text_prototypes,
            task.embeddings,
            state.labelled_indices,
            state.labelled_targets,
            state.unlabelled_indices,
        )
        curve.append((action_count, compute_accuracy(model)))
        if action_count >= action_budget or not len(state.unlabelled_indices):
            return curve
        pool_indices, simulated_action_count = select_page(state, model)  # It counts two for a wrong tile.
        state.reveal_labels(pool_indices)
        action_count += (simulated_action_count + 1) // 2


def label_first_pages(source_project, browser, action_budget):
    """Label a new copy of `source_project` in the app. Return each page's action count and photo ids."""
    with tempfile.TemporaryDirectory() as directory:
        project = copy_without_labels(source_project, Path(directory) / "project")
        true_labels, pages = {row["id"]: get_true_label(row) for row in project.list()}, []
        with closing(project.ui(port=0, annotator="benchmark script")) as server:
            annotator = Annotator(browser.new_page(viewport=DESKTOP_VIEWPORT), server.url)
            if annotator.page.locator("#decide .sheet").is_visible():
                annotator.open_tab("Confirm")
            while annotator.action_count < action_budget and (page_ids := annotator.read_grid()[1]):
                annotator.label_page(true_labels)
                pages.append((annotator.action_count, page_ids))
            annotator.page.close()
    return pages


def measure_effort(dataset_name, source_project, browser, miss_rate):
    """Label all of `dataset_name`, missing `miss_rate` of the wrong tiles, and print actions and accuracy."""
    with tempfile.TemporaryDirectory() as directory:
        project = copy_without_labels(source_project, Path(directory) / "project")
        true_labels, rng = {row["id"]: get_true_label(row) for row in project.list()}, random.Random(0)
        with closing(project.ui(port=0, annotator="benchmark script")) as server:
            annotator = Annotator(browser.new_page(viewport=DESKTOP_VIEWPORT), server.url)
            annotator.label_all_photos(true_labels, lambda: rng.random() < miss_rate)
            labelling_action_count = annotator.action_count
            label_count, accuracy = score_labels(project, true_labels)
            print(
                f"{dataset_name}, missing {miss_rate:.0%} of wrong tiles: {label_count} of "
                f"{project.status().active} labelled in {labelling_action_count} actions, "
                f"accuracy {accuracy:.2%}"
            )
            if miss_rate:
                reviewed_count = review_label_issues(annotator, project, true_labels)
                review_action_count = annotator.action_count - labelling_action_count
                _, accuracy = score_labels(project, true_labels)
                print(f"  Review, {reviewed_count} photos in {review_action_count} actions: {accuracy:.2%}")
            else:
                report_metric(
                    "  actions per label",
                    labelling_action_count / label_count,
                    at_most=MAX_ACTIONS_PER_LABEL[dataset_name],
                )
            annotator.page.close()


if __name__ == "__main__":
    with launch_chromium() as browser:
        for argument in [name for name in sys.argv[1:] if name != "--start"] or MAX_ACTIONS_PER_LABEL:
            dataset_name, _, photos_per_class = argument.partition(":")
            source_project = load_labelled_project(dataset_name, int(photos_per_class or 0) or None)
            measure_start(source_project, browser)
            for miss_rate in () if "--start" in sys.argv else (0, MISS_RATE):
                measure_effort(dataset_name, source_project, browser, miss_rate)
