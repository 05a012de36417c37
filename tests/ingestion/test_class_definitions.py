"""The initial configuration that `init --classes` builds."""

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.core.config import load_config
from foodcurate.core.presets import load_presets
from foodcurate.ingestion.class_definitions import build_initial_config
from tests.support import REPOSITORY, edit_config

PRESET_CLASS_COUNTS = {"fast-food": 10, "food-101": 101, "fruit-veg": 45, "indian-13": 13, "indian": 80}


@pytest.mark.slow
@pytest.mark.parametrize("preset_name", PRESET_CLASS_COUNTS)
def test_init_with_preset_has_classes_aliases_and_sites(preset_name, tmp_path):
    config = Project.init(tmp_path, preset_name).workspace.load_config()
    assert config.classes == load_config(REPOSITORY / "datasets" / f"{preset_name}.toml").classes
    assert len(config.classes) == PRESET_CLASS_COUNTS[preset_name]
    assert any(entry.aliases for entry in config.classes.values())
    assert len(config.sources.recipes.sites) >= 5


def test_initial_config_custom_names_inherit_preset_aliases_and_sites():
    config = build_initial_config("Chole, golgappa, chana masala, my special")
    assert list(config.classes) == ["Chole", "golgappa", "chana masala", "my special"]
    assert config.class_list.find_label("pani puri") == "golgappa"
    assert config.class_list.find_label("chana masala") == "chana masala"
    assert config.sources.recipes.sites[0] in load_presets()["indian-13"].sources.recipes.sites
    assert build_initial_config("zorp,blarg").sources.recipes.sites


@pytest.mark.parametrize(
    "text",
    [
        "zorp\nblarg stew\n",
        "\ufeffzorp\r\n\r\n blarg stew \r\nZorp",
        "# My dishes\n- zorp\n- blarg stew\n",
        "zorp, blarg stew\n",
        "zorp,,\nblarg stew,,\n",
        "My dishes;\n;\nID;Name\n1;zorp\n2;blarg stew\n",
        'name,aliases\nzorp,"zorpy, zorpa"\nblarg stew,\n',
    ],
)
def test_initial_config_class_file_variants_give_same_classes(text, tmp_path):
    (path := tmp_path / "dishes.csv").write_bytes(text.encode())
    assert list(build_initial_config(str(path)).classes) == ["zorp", "blarg stew"]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"zorp,1\nblarg,2\n", "line 1, has several cells"),
        ("zorp".encode("utf-16"), "UTF-8"),
        (b"Aliases\ndosai\n", "no column of names"),
        (b"\n", "empty"),
        (b"a\nb\nc\ndish\ne\n", "among its names"),
    ],
)
def test_initial_config_ambiguous_class_file_raises(content, expected_message, tmp_path):
    (path := tmp_path / "dishes.csv").write_bytes(content)
    with pytest.raises(FoodcurateError, match=expected_message):
        build_initial_config(str(path))


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", '["zorp", "blarg stew"]'),
        ("txt", '[\n "zorp",\n "blarg stew"\n]'),
        ("txt", "['zorp', 'blarg stew']"),
        ("json", '{"1": "blarg stew", "0": "zorp"}'),
        ("json", '{"blarg stew": 1, "zorp": 0}'),
        ("json", '{"name": "model", "id2label": {"0": "zorp", "1": "blarg stew"}}'),
        ("json", '{"categories": [{"id": 1, "name": "zorp"}, {"id": 2, "name": "blarg stew"}]}'),
        ("jsonl", '{"name": "zorp"}\n{"name": "blarg stew"}'),
        ("yaml", "names:\n  - zorp\n  - blarg stew\n"),
        ("yml", "path: ../data\nnc: 2\nnames:\n  0: zorp\n  1: blarg stew\n"),
        ("txt", "names:\n  - zorp\n  - blarg stew\n"),
        ("txt", "1 blarg stew\n0 zorp\n"),
        ("txt", "1\tzorp\n2\tblarg stew\n"),
        ("txt", "001.zorp\n002.blarg stew\n"),
        ("txt", "zorp: 0\nblarg stew: 1\n"),
        ("csv", "class,dish\n0,zorp\n1,blarg stew\n"),
        ("csv", "Food\nzorp\nblarg stew\n"),
    ],
)
def test_initial_config_structured_or_numbered_list_gives_names_in_index_order(suffix, text, tmp_path):
    (path := tmp_path / f"dishes.{suffix}").write_text(text)
    assert list(build_initial_config(path).classes) == ["zorp", "blarg stew"]


@pytest.mark.parametrize(
    "names", [["Nan", "None"], ["7 up", "chicken 65", "zorp"], ["thali 1", "thali 2"], ["food", "non-food"]]
)
def test_initial_config_names_like_markers_are_kept(names, tmp_path):
    (path := tmp_path / "dishes.txt").write_text("\n".join(names))
    assert list(build_initial_config(path).classes) == names


@pytest.mark.parametrize(
    ("suffix", "text", "expected_message"),
    [
        ("json", '{"south": ["zorp"], "north": ["blarg"]}', "no list of class names"),
        ("json", '["zorp", null]', "item 2, is not a class"),
        ("yaml", "names:\n  0: zorp\n  0: blarg\n", "line 2 repeats a key"),
        ("txt", "3 zorp\n7 blarg\n", "line 1.*may be an index"),
        ("txt", "South\n- zorp\n- blarg\n", "line 1.*may be a heading"),
        ("txt", "zorp\nSweets:\nblarg\n", "line 2.*not a class name"),
        ("txt", "zorp\nfood\nblarg\n", "among its names"),
        ("csv", "file,label\na.jpg,0\n", "no class names in its column 'label'"),
        pytest.param("txt", ",".join(f"d{index}" for index in range(30_000)), "of 5,000 classes", id="many"),
        ("csv", "id,name\n1,zorp\n2,N/A\n", "line 3, has no name"),
    ],
)
def test_initial_config_list_with_other_content_raises(suffix, text, expected_message, tmp_path):
    (path := tmp_path / f"dishes.{suffix}").write_text(text)
    with pytest.raises(FoodcurateError, match=expected_message):
        build_initial_config(path)


@pytest.mark.parametrize("suffix", ["txt", "toml"])
def test_initial_config_oversized_file_raises_before_decoding(suffix, tmp_path):
    with (path := tmp_path / f"dishes.{suffix}").open("wb") as file:
        file.truncate(179_000_000)
    with pytest.raises(FoodcurateError, match="limit of 5 MB for a class list"):
        build_initial_config(path)


@pytest.mark.parametrize(
    ("classes", "expected_message"), [("dishes.txt", "no file"), ("indain-13", "indian-13")]
)
def test_initial_config_misspelled_file_or_preset_raises(classes, expected_message):
    with pytest.raises(FoodcurateError, match=expected_message):
        build_initial_config(classes)


def test_init_existing_project_or_reserved_directory_raises(empty_project, tmp_path):
    with pytest.raises(FoodcurateError, match="already"):
        Project.init(empty_project.root, "a,b")
    (tmp_path / "existing" / "photos").mkdir(parents=True)
    with pytest.raises(FoodcurateError, match="photos"):
        Project.init(tmp_path / "existing", "a,b")


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_message"),
    [
        ("delay =", "dealy =", r"crawl\.dealy"),
        ("val = 0.1", 'val = "x"', r"splits\.val"),
        ("[train]", "[", "line"),
    ],
)
def test_config_invalid_setting_is_named_in_error(empty_project, old_text, new_text, expected_message):
    edit_config(empty_project, old_text, new_text)
    with pytest.raises(FoodcurateError, match=expected_message):
        empty_project.status()
