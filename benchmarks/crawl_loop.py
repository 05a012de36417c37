"""Measures whether a crawl that keeps a surplus for the queue halves the labels, end to end.

A loopback Mastodon server has two thirds of a dataset under each class's hashtag, with `WRONG_TITLE_FRACTION`
of the posts under another class's. The other third is the test set, which no project sees.

Usage: python -m benchmarks.crawl_loop [DATASET...] [--photos-per-class N] [--labels 16] [--seeds 5]
"""

import argparse
import tempfile
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import tomlkit
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.common import load_labelled_project, report_metric
from benchmarks.released import fit_released_suggester
from foodcurate import Project
from foodcurate.core.classes import split_words
from foodcurate.experiments.simulate.run import load_simulation_dataset
from foodcurate.inference.embedding_dataset import load_embedding_dataset
from foodcurate.storage import photos
from tests.crawlers.fake_services import FakeMastodon
from tests.crawlers.mock_server import MockServer

WRONG_TITLE_FRACTION = 0.25
ROUND_COUNT = 4
RELEASED, BASELINE, AIMED = (
    "All labels, no surplus, released suggester",
    "All labels, no surplus",
    "Half the labels, surplus",
)
CONTROL = "Half the labels, no surplus"


def load_photo_ids(project):
    """Return the id of each row of the `load_simulation_dataset` of `project`."""
    with project.workspace.read() as catalog:
        rows = photos.load_labelled_photos(catalog)
    return [row["id"] for row in load_embedding_dataset(project.workspace).select_labelled_rows(rows)[0]]


def publish_photos(api, source_project, labels_by_id, rng):
    """Post the photos of `labels_by_id` on `api`, byte for byte, in an order and with titles from `rng`."""
    class_names = source_project.classes
    for index, photo_id in enumerate(rng.permutation(list(labels_by_id))):
        title = labels_by_id[photo_id]
        if rng.random() < WRONG_TITLE_FRACTION:
            title = rng.choice([name for name in class_names if name != title])
        api.add_post("".join(split_words(title)), f"photo-{index}", content=f"<p>{title}</p>")
        api.server.add_file(
            f"/img/photo-{index}", source_project.workspace.get_original_path(photo_id).read_bytes()
        )


def grow_project(directory, source_project, server_url, labels_by_id, target, *, has_surplus):
    """Crawl and label until there are `target` labels a class on average, and return the project.

    Without a surplus, one crawl fetches `target` photos for each class, and every one is labelled.
    """
    document = tomlkit.parse(source_project.workspace.config_path.read_text("utf-8"))
    document["sources"] = {"mastodon": {"servers": [server_url]}}
    document["crawl"] = {"delay": 0.0} | ({} if has_surplus else {"surplus": 1, "top_up": 0})
    document["labelling"]["target"] = target
    document["splits"] = {"val": 0.0, "test": 0.0}
    directory.mkdir()
    (directory / "foodcurate.toml").write_text(tomlkit.dumps(document), "utf-8")
    project, round_count = Project(directory), ROUND_COUNT if has_surplus else 1
    for batch in np.array_split(np.arange(target * len(project.classes)), round_count):
        project.crawl("mastodon")
        project.label({row["id"]: labels_by_id[row["id"]] for row in project.next(len(batch))})
    return project


def compute_macro_error(scores, true_labels, class_count):
    """Return the mean over classes of the percentage of `true_labels` that `scores` gets wrong."""
    is_wrong = scores[:, :class_count].argmax(axis=1) != true_labels
    return 100 * np.mean([is_wrong[true_labels == label].mean() for label in np.unique(true_labels)])


def measure_seed(source_project, task, photo_ids, label_count, seed):
    """Return the macro error, labels and fetched photos of each method, on the split that `seed` draws."""
    folds = StratifiedGroupKFold(3, shuffle=True, random_state=seed)
    pool_rows, test_rows = next(folds.split(task.embeddings, task.true_labels, task.group_ids))
    class_names = source_project.classes
    labels_by_id = {photo_ids[row]: class_names[task.true_labels[row]] for row in pool_rows}
    methods = {
        BASELINE: (label_count, False),
        CONTROL: (label_count // 2, False),
        AIMED: (label_count // 2, True),
    }
    figures = {}
    with MockServer() as server, tempfile.TemporaryDirectory() as directory:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api = FakeMastodon(server)
        api.page_size = 40
        publish_photos(api, source_project, labels_by_id, np.random.default_rng(seed))
        for name, (target, has_surplus) in methods.items():
            project = grow_project(
                Path(directory, name), source_project, api.url, labels_by_id, target, has_surplus=has_surplus
            )
            dataset = load_embedding_dataset(project.workspace)
            models = {name: dataset.fit_suggester().predict_log_probabilities}
            if name == BASELINE:
                models[RELEASED] = fit_released_suggester(
                    len(dataset.labels),
                    dataset.prototypes,
                    dataset.embeddings,
                    dataset.labelled_indices,
                    dataset.targets,
                    dataset.unlabelled_indices,
                )
            for model_name, predict_scores in models.items():
                scores = predict_scores(task.embeddings[test_rows])
                error = compute_macro_error(scores, task.true_labels[test_rows], len(class_names))
                figures[model_name] = error, len(dataset.targets), len(dataset.embeddings)
        server.shutdown()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["thai31", "indian40"])
    parser.add_argument("--photos-per-class", type=int)
    parser.add_argument("--labels", dest="label_count", type=int, default=16, help="A class, before halving.")
    parser.add_argument("--seeds", dest="seed_count", type=int, default=5)
    arguments = parser.parse_args()
    for dataset_name in arguments.datasets:
        project = load_labelled_project(dataset_name, arguments.photos_per_class)
        task, photo_ids = load_simulation_dataset(project.workspace), load_photo_ids(project)
        rows_by_method = defaultdict(list)
        for seed in range(arguments.seed_count):
            for name, figures in measure_seed(project, task, photo_ids, arguments.label_count, seed).items():
                rows_by_method[name].append(figures)
                print(f"{dataset_name}, seed {seed}, {name}: {figures[0]:.2f}%", flush=True)
        means = {name: np.mean(rows, axis=0) for name, rows in rows_by_method.items()}
        for name, (error, label_count, photo_count) in means.items():
            print(
                f"{dataset_name}, {name}: {error:.2f}%, {label_count:.0f} labels of {photo_count:.0f} photos"
            )
        report_metric(
            f"Macro error with half the labels, {dataset_name}", means[AIMED][0], at_most=means[RELEASED][0]
        )


if __name__ == "__main__":
    main()
