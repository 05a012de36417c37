"""The class changes that a release reports."""

import pytest

from foodcurate.export.release_changes import describe_class_changes
from foodcurate.export.versions import load_version_header
from foodcurate.labelling.class_edits import apply_edit, build_add_edit, build_merge_edit
from tests.export.support import export_without_curation


@pytest.mark.slow
def test_describe_class_changes_after_merge_and_addition_names_each(small_project, output_directory):
    export_without_curation(small_project, output_directory)
    workspace = small_project.workspace
    apply_edit(workspace, build_merge_edit("idli", "vada"))
    apply_edit(workspace, build_add_edit("upma"))
    export_without_curation(small_project, output_directory)

    sentences = describe_class_changes(
        workspace, *(load_version_header(workspace, number) for number in (1, 2))
    )

    assert sentences == ["Added upma, which has no photo yet.", "Merged idli into vada."]
