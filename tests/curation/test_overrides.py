"""`restore` of a photo that `forget` erased."""

import pytest

from foodcurate.core.errors import FoodcurateError


@pytest.mark.slow
def test_restore_forgotten_photo_lets_its_file_be_imported_again(labelled_project, capsys):
    row = labelled_project.list()[0]
    path = row["origins"][0]
    labelled_project.forget(row["id"])
    with pytest.raises(FoodcurateError, match="erased with `foodcurate forget`"):
        labelled_project.import_photos(path)

    assert labelled_project.restore(row["id"]) == 0
    assert "Import the files again" in capsys.readouterr().err
    labelled_project.import_photos(path)

    (new_row,) = (listed for listed in labelled_project.list() if listed["id"] == row["id"])
    assert (row["label"] is not None, new_row["label"]) == (True, None)
    assert not labelled_project.check().problems
