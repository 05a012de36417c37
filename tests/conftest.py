"""Fixtures that several test packages share."""

import os
import shutil
from ipaddress import ip_address

import pytest

from foodcurate import Project
from foodcurate_ui.certificate import ensure_self_signed_certificate
from tests.browser import CHROMIUM_PATH, DESKTOP_VIEWPORT, launch_chromium
from tests.support import SMALL_EMBEDDER, edit_config, write_photos

DISHES = ["donut", "pizza", "sushi"]


@pytest.fixture
def empty_project(tmp_path):
    """A project with no photos, and a small embedder that has no text encoder."""
    return Project.init(tmp_path / "project", DISHES, embedder=SMALL_EMBEDDER)


@pytest.fixture(scope="session")
def photo_directory(tmp_path_factory):
    """14 synthetic images of each of `DISHES`, in a subdirectory per class."""
    return write_photos(tmp_path_factory.mktemp("photos"), DISHES, range(14))


@pytest.fixture(scope="session")
def curated_project_directory(tmp_path_factory, photo_directory):
    project = Project.init(tmp_path_factory.mktemp("curated"), DISHES)
    edit_config(project, "keep = []", 'keep = ["drawing"]')
    project.import_photos(photo_directory)
    project.curate()
    return project.root


@pytest.fixture
def curated_project(curated_project_directory, tmp_path):
    """42 unlabelled images, curated with the default embedder. The copy also tests moving a project."""
    return Project(shutil.copytree(curated_project_directory, tmp_path / "curated"))


@pytest.fixture(scope="session")
def labelled_project_directory(tmp_path_factory, photo_directory):
    project = Project.init(tmp_path_factory.mktemp("labelled"), DISHES, embedder=SMALL_EMBEDDER)
    project.import_photos(photo_directory, labels_from_folders=True)
    project.curate()
    return project.root


@pytest.fixture
def labelled_project(labelled_project_directory, tmp_path):
    """The same 42 images, labelled by their directory names and curated with the small embedder."""
    return Project(shutil.copytree(labelled_project_directory, tmp_path / "labelled"))


@pytest.fixture
def page():
    """A Playwright page in Chromium, with a desktop viewport."""
    if not CHROMIUM_PATH:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with launch_chromium() as browser:
        yield browser.new_page(viewport=DESKTOP_VIEWPORT)


@pytest.fixture
def certificate(tmp_path):
    """A self-signed certificate for 127.0.0.1, with its key."""
    return ensure_self_signed_certificate(tmp_path, ip_address("127.0.0.1"))
