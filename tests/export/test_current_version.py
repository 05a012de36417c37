"""What a new version omits and makes permanent, and class edits while it is built."""

import pytest

from foodcurate import FoodcurateError
from foodcurate.core.annotations import Annotation
from foodcurate.labelling import agreement
from foodcurate.labelling.annotations import record_annotations
from foodcurate.storage import splits
from tests.export.support import (
    add_labelled_photos,
    export_without_curation,
    read_export_rows,
    read_label_indices_by_class,
)
from tests.support import edit_config

pytestmark = pytest.mark.slow


def test_export_omits_and_counts_leaks_and_disputes_and_fixes_other_splits(small_project, output_directory):
    workspace = small_project.workspace
    omitted_ids = add_labelled_photos(small_project, [("dosa", "test"), ("dosa", "train")])
    record_annotations(workspace, [Annotation(omitted_ids[1], "idli")], method="single", annotator="other")
    with workspace.write() as catalog:
        splits.save_leaks(catalog, [4])
    result = export_without_curation(small_project, output_directory)
    assert result.left_out == {"that would leak": 1, "with disputed labels": 1}
    assert len(read_export_rows(output_directory)) == 4
    with workspace.write() as catalog:
        assert splits.move_photos(catalog, dict.fromkeys(range(4), "test")) == 0
        assert splits.move_photos(catalog, {5: "test"}) == 1


def test_export_with_rename_during_snapshot_has_all_photos(small_project, output_directory, monkeypatch):
    compute_agreement = agreement.compute_agreement

    def rename_once_and_compute(workspace):
        if "dosa" in small_project.classes:
            small_project.rename_class("dosa", "dosai")
        return compute_agreement(workspace)

    monkeypatch.setattr(agreement, "compute_agreement", rename_once_and_compute)
    export_without_curation(small_project, output_directory)
    assert read_label_indices_by_class(output_directory) == {"dosai": 0, "idli": 1, "vada": 2}


def test_export_with_labelled_class_deleted_from_config_raises(small_project, output_directory):
    edit_config(small_project, "\nidli = ", "\n# idli = ")
    with pytest.raises(FoodcurateError, match=r"missing from foodcurate\.toml: 'idli'"):
        export_without_curation(small_project, output_directory)
