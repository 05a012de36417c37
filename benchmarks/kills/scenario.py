"""The photos, site and projects that each round starts from, and a snapshot to compare results by."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.kills.command_process import CommandProcess
from foodcurate import Project
from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.api.demo.synthetic_images import draw_dish
from foodcurate.core.images import encode_jpeg
from foodcurate.storage.export_manifest import compute_directory_fingerprint, compute_file_sha256
from foodcurate.storage.vectors import list_vector_files
from tests.support import TINY_NETWORK

COMMANDS = ("crawl", "import", "curate", "retrain", "export", "ui")
DISHES = ["donut", "pizza", "sushi"]
LABELLED_SEEDS, UNLABELLED_SEEDS, IMPORTED_SEEDS, CRAWLED_SEEDS, UPLOADED_SEEDS = (
    range(start, start + 5) for start in range(0, 25, 5)
)
EXPORT_NAME = "dataset"


@cache
def generate_small_jpeg(dish, seed, quality=90):
    return encode_jpeg(draw_dish(dish, seed).reduce(2), quality)


@dataclass(frozen=True)
class Scenario:
    directory: Path
    site_url: str
    unlabelled_ids: list[str]  # The photos that the app's client labels.

    def copy_project(self, commands, project_directory):
        """Return a project for `commands`. One that would first curate gets a curated one, when run alone."""
        is_curated = list(commands) in (["retrain"], ["export"], ["ui"])
        return Project(
            shutil.copytree(self.directory / ("curated" if is_curated else "raw"), project_directory)
        )

    def start_command(self, command, project_directory):
        options = {
            "crawl": ["--url", self.site_url, "--delay", 0.04],
            "import": [self.directory / "imported", "--labels-from-folders", "--no-check-labels"],
            "retrain": ["--backbone", TINY_NETWORK, "--epochs", 3],
            "export": [project_directory / EXPORT_NAME],
            "ui": ["--port", 0, "--annotator", "harness"],
        }
        return CommandProcess(project_directory, command, *options.get(command, []))


@contextmanager
def create_scenario(directory):
    """Yield a `Scenario` with its files in `directory`, while its site is served."""

    def write_photos(name, seeds):
        for dish in DISHES:
            (class_directory := directory / name / dish).mkdir(parents=True)
            for seed in seeds:
                (class_directory / f"{seed}.jpg").write_bytes(generate_small_jpeg(dish, seed))
            if name == "unlabelled":
                (class_directory / "duplicate.jpg").write_bytes(
                    generate_small_jpeg(dish, LABELLED_SEEDS[0], quality=60)
                )
        return directory / name

    write_photos("imported", IMPORTED_SEEDS)
    project = Project.init(directory / "raw", DISHES, embedder=f"timm/{TINY_NETWORK}")
    project.import_photos(write_photos("labelled", LABELLED_SEEDS), labels_from_folders=True)
    CommandProcess(project.root, "export", project.root / EXPORT_NAME).wait_for_success()
    project.import_photos(write_photos("unlabelled", UNLABELLED_SEEDS))
    CommandProcess(shutil.copytree(project.root, directory / "curated"), "curate").wait_for_success()
    paths = {row["id"]: Path(row["origins"][0]) for row in project.list() if not row["label"]}
    true_labels = {photo_id: path.parent.name for photo_id, path in paths.items() if path.stem != "duplicate"}
    Project(directory / "curated").label(true_labels, scripted=True)
    recipes = [Recipe(dish, generate_small_jpeg(dish, seed)) for dish in DISHES for seed in CRAWLED_SEEDS]
    with serve_recipes(recipes) as site_url:
        yield Scenario(directory, site_url, list(true_labels))


def snapshot_project(project):
    """Return the state of `project` that must not depend on whether a command was killed and rerun."""
    fields = ("origins", "state", "reason", "duplicate_of", "label", "suggestion", "split")
    export_directories = [project.root / EXPORT_NAME, *project.root.glob("exports/0*")]
    return {
        "photos": {row["id"]: [row[field] for field in fields] for row in project.list()},
        "labels": sorted((event["id"], event["label"] or "") for event in project.label_history()),
        "vectors": {file.model_name: file.read_shape() for file in list_vector_files(project.workspace)},
        "weights": [
            compute_file_sha256(path) for path in sorted(project.root.glob("models/*/*.safetensors"))
        ],
        "exports": {
            directory.name: compute_directory_fingerprint(directory) for directory in export_directories
        },
    }
