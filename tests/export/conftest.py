"""Fixtures for the export tests."""

import shutil
from itertools import product

import pytest

import datasets
from foodcurate import Project
from foodcurate.core.annotations import Annotation
from foodcurate.core.images import encode_jpeg
from foodcurate.storage.blobs import store_photo
from foodcurate.storage.labels import append_annotations
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from tests.export.support import CAPTION, CLASSES, add_labelled_photos
from tests.support import SMALL_EMBEDDER, generate_textured_image


def build_web_origin(stem, licence):
    page_url = f"https://cook.example/{stem}"
    details = {"nutrition": {"calories": "250"}} if stem == "large" else {}
    return Origin("recipes", f"{page_url}.jpg", page_url, "<b>A | B</b>", licence, CAPTION, details)


def build_file_origin(stem):
    return Origin("import", f"/home/someone/private/{stem}.jpg")


@pytest.fixture(scope="session")
def mixed_project_directory(tmp_path_factory):
    project = Project.init(tmp_path_factory.mktemp("mixed"), CLASSES, embedder=SMALL_EMBEDDER)
    workspace, config = project.workspace, project.workspace.load_config()
    slash_class, accented_class, hindi_class, train_only_class = CLASSES
    images = [generate_textured_image(seed) for seed in range(13)]
    non_commercial_url = "https://creativecommons.org/licenses/by-nc/2.0/"
    photos = [
        (images[0], build_web_origin("large", "All rights reserved"), "train", slash_class, "grid"),
        (images[0].resize((360, 270)), build_web_origin("medium", "CC BY-SA 4.0"), "train", None, None),
        (images[0].resize((200, 150)), build_web_origin("small", "CC0"), "train", None, None),
        (images[1], build_web_origin("nc", non_commercial_url), "train", accented_class, "single"),
        (images[2], build_web_origin("scripted", "CC0"), "train", hindi_class, "scripted"),
        (images[3], build_web_origin("accepted", "CC0"), "train", hindi_class, "accepted"),
        (images[4], build_file_origin("rare"), "train", train_only_class, "folder"),
        (images[5], build_file_origin("unlabelled"), "train", None, None),
        (images[6], build_file_origin("held out"), "test", None, None),
    ]
    for seed, (split, label) in enumerate(product(("val", "test"), CLASSES[:3]), 7):
        photos.append((images[seed], build_file_origin(seed), split, label, "single"))
    for index, (image, origin, split, label, method) in enumerate(photos):
        blob = store_photo(workspace, encode_jpeg(image, 90))
        with workspace.write() as catalog:
            insert_photos(catalog, [NewPhoto(blob, origin, split, True)], config.splits)
            if label:
                annotations = [Annotation(blob.id, label)]
                append_annotations(catalog, annotations, str(index), "someone", method)
    project.curate()
    return project.root


@pytest.fixture
def mixed_project(mixed_project_directory, tmp_path):
    """Unusual class names, a train-only class, several label methods, and duplicates with other licences."""
    return Project(shutil.copytree(mixed_project_directory, tmp_path / "mixed"))


@pytest.fixture
def small_project(tmp_path):
    """Three classes with a training photo each, and one validation photo. It needs no model."""
    project = Project.init(tmp_path / "small", ["vada", "idli", "dosa"])
    add_labelled_photos(project, [("dosa", "train"), ("idli", "train"), ("vada", "train"), ("vada", "val")])
    return project


@pytest.fixture
def output_directory(tmp_path):
    """A path to export to, which does not exist yet."""
    return tmp_path / "output"


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    """`datasets.load_dataset`, offline and with a temporary cache."""
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    return lambda *args, **options: datasets.load_dataset(*args, cache_dir=tmp_path / "hf", **options)
