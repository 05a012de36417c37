"""Missing values and formats of the table that `label` reads."""

import pytest

from foodcurate.core.classes import ClassList
from foodcurate.labelling.label_file import read_label_file


@pytest.mark.parametrize(
    "text",
    [
        "id,label\na,dosa\nb,N/A\nc,NaN\nd,Nan\n",
        '[{"id": "a", "label": "dosa"}, {"id": "b"}, {"id": "c", "label": NaN}, {"id": "d", "label": "Nan"}]',
    ],
)
def test_read_label_file_missing_labels_are_skipped_and_class_names_are_kept(tmp_path, text):
    (path := tmp_path / "labels.txt").write_text(text)
    assert read_label_file(path, ClassList({"dosa": [], "Nan": []})) == {"a": "dosa", "d": "Nan"}
