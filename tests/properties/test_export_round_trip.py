"""Importing an export reproduces its labels, splits and origins."""

from itertools import cycle

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

from foodcurate import Project
from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import normalise_name
from foodcurate.core.images import encode_jpeg
from foodcurate.core.splits import SPLITS
from foodcurate.export.exporter import export_dataset
from foodcurate.export.options import ExportOptions
from foodcurate.storage import blobs, labels, photos, pipeline_state
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from tests.export.support import PHOTO_FORMATS
from tests.properties.support import make_deterministic_settings

pytestmark = pytest.mark.slow

SPECIAL_CHARACTERS = "=+-@,;\"'/\\.%<>:|?*# é"
CHARACTERS = st.sampled_from(SPECIAL_CHARACTERS) | st.characters(categories=["L", "N", "P", "S"])
CLASS_NAMES = st.text(CHARACTERS, min_size=1, max_size=8).map(str.strip).filter(normalise_name)
OPTIONAL_TEXTS = st.none() | st.text(CHARACTERS | st.sampled_from("\n\t"), max_size=12).map(
    lambda text: text.strip() or None
)
# A photo's class index, split, label method, author and caption.
PHOTOS = st.tuples(
    st.integers(0, 2),
    st.sampled_from(SPLITS),
    st.sampled_from(["single", "csv", "folder", "scripted"]),
    OPTIONAL_TEXTS,
    OPTIONAL_TEXTS,
)


def load_photo_records(project):
    rows = project.list()
    with project.workspace.read() as catalog:
        origins = photos.load_origins(catalog, range(len(rows)))
    return {
        row["id"]: (row["label"], row["label_method"], row["split"], origins[photo_index])
        for photo_index, row in enumerate(rows)
    }


def insert_labelled_photos(project, photo_specs):
    workspace, config = project.workspace, project.workspace.load_config()
    with workspace.write() as catalog:
        for index, (class_index, split, method, author, caption) in enumerate(photo_specs):
            blob = blobs.store_photo(workspace, encode_jpeg(Image.new("RGB", (32 + index, 32), "red"), 90))
            page_url = f"https://cook.example/{index}"
            origin = Origin("recipes", f"{page_url}.jpg", page_url, author, "CC0", caption)
            insert_photos(catalog, [NewPhoto(blob, origin, split, True)], config.splits)
            annotation = Annotation(blob.id, project.classes[class_index])
            labels.append_annotations(catalog, [annotation], str(index), "someone", method)
        pipeline_state.CURATED_COUNT.save(catalog, len(photo_specs))


def test_export_any_names_and_attributions_survive_reimport(tmp_path_factory):
    format_names = cycle(PHOTO_FORMATS)

    # Shrinking would take minutes.
    @settings(make_deterministic_settings(len(PHOTO_FORMATS) + 1), phases=[Phase.generate])
    @given(
        st.lists(CLASS_NAMES, min_size=3, max_size=3, unique_by=normalise_name),
        st.lists(PHOTOS, min_size=8, max_size=12),
    )
    def check_property(class_names, photo_specs):
        directory = tmp_path_factory.mktemp("round trip")
        source_project = Project.init(directory / "source", class_names)
        insert_labelled_photos(source_project, photo_specs)
        output_directory, expected = directory / "export", load_photo_records(source_project)
        options = ExportOptions(machine_labels=True)
        export_dataset(source_project.workspace, output_directory, next(format_names), options)
        target_project = Project.init(directory / "target", output_directory)
        assert target_project.import_photos(output_directory, labels_from_folders=True).failed == {}
        assert load_photo_records(target_project) == expected

    check_property()
