"""The whole pipeline on a subset of Indian-13. benchmarks/whole_loop.py runs it on the full dataset."""

from contextlib import closing

import pytest
from torchvision.datasets import ImageFolder

from benchmarks.common import list_labelled_files
from foodcurate import Project
from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.storage.blobs import compute_photo_id
from foodcurate.training.backbones import SMALL_BACKBONE
from tests.browser import Annotator
from tests.support import require_shared_data

pytestmark = pytest.mark.slow


@require_shared_data("indian40")
def test_pipeline_on_real_photos_exports_dataset_and_accurate_model(tmp_path, page):
    project = Project.init(tmp_path / "project", "indian-13")
    class_by_photo_bytes = {
        path.read_bytes(): class_name
        for class_name, paths in list_labelled_files("indian-13", photos_per_class=10).items()
        for path in paths
    }
    true_labels = {
        compute_photo_id(photo_bytes): class_name for photo_bytes, class_name in class_by_photo_bytes.items()
    }
    with serve_recipes([Recipe("Recipe", photo_bytes) for photo_bytes in class_by_photo_bytes]) as url:
        assert project.crawl("recipes", urls=[url], delay=0).photos == 130
    project.curate()
    active_rows = [row for row in project.list(held_out_suggestions=True) if row["state"] == "active"]
    assert len(active_rows) > 120
    assert sum(row["suggestion"] == true_labels[row["id"]] for row in active_rows) >= 0.9 * len(active_rows)

    with closing(project.ui(port=0)) as server:
        Annotator(page, server.url).label_all_photos(true_labels)
    assert project.status().labelled == len(active_rows)

    result = project.retrain(backbone=SMALL_BACKBONE, epochs=1)
    assert result.test.classifier.accuracy > 0.4  # Chance is 0.08.
    train_dataset = ImageFolder(f"{result.export.path}/train")
    assert (train_dataset.classes, len(train_dataset)) == (sorted(project.classes), result.trained_on)
