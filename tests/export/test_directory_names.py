"""Encoding class names as directory names."""

import pytest

from foodcurate.export.directory_names import encode_directory_name


@pytest.mark.parametrize(
    "class_name",
    ["..", "a/b\\c", "CON", "nul.txt", "COM¹", "50% off?", "mac & cheese.", "डोसा", "🍕" * 80, "Thumbs.db"],
)
def test_encode_directory_name_unsafe_name_becomes_portable_and_unique(class_name, tmp_path):
    directory_name = encode_directory_name(class_name)
    (tmp_path / directory_name).mkdir()
    assert not set(directory_name) & set('<>:"/\\|?*')
    assert directory_name.strip(". ") == directory_name != encode_directory_name(class_name + "s")
    assert directory_name.split(".")[0].upper() not in ("CON", "NUL", "COM¹", "THUMBS")
