"""Building a project's initial configuration from the value of `init --classes`."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from foodcurate.core.classes import ClassList, normalise_name
from foodcurate.core.config import ClassEntry, Config, CurateSettings, load_config
from foodcurate.core.config.sources import RecipesSource, Sources
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.presets import load_presets
from foodcurate.core.tables import TABLE_SUFFIXES
from foodcurate.ingestion.class_documents import parse_yaml_classes
from foodcurate.ingestion.class_files import YAML_SUFFIXES, read_class_file, validate_class_file_size
from foodcurate.storage.export_manifest import read_manifest

CLASS_FILE_SUFFIXES = (".txt", ".toml", ".xls", *TABLE_SUFFIXES, *YAML_SUFFIXES)
FALLBACK_PRESET = "food-101"  # Supplies the recipe sites if no preset has any of the classes.
MAX_SITES = 12


def build_initial_config(classes: str | Path | Sequence[str], embedder: str | None = None) -> Config:
    """Return the config for `classes`: class names, a preset's name, a class file or an export directory."""
    config = _resolve_config(classes)
    return config.model_copy(update={"curate": CurateSettings(embedder=embedder)}) if embedder else config


def _resolve_config(classes: str | Path | Sequence[str]) -> Config:
    if not isinstance(classes, str | Path):
        return _build_config_from_classes((name, ()) for name in classes)
    text = str(classes)
    for preset_name, preset in load_presets().items():
        if _normalise_preset_name(preset_name) == _normalise_preset_name(text):
            return preset
    path = Path(text).expanduser()
    if os.path.isdir(path) and (manifest := read_manifest(path)):  # noqa: PTH112
        return _build_config_from_classes(manifest["aliases"].items())
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a long list of names.
        validate_class_file_size(path)
        if path.suffix.lower() == ".toml":
            return load_config(path)
        return _build_config_from_classes(read_class_file(path))
    if text.startswith(("[", "{")) and text.endswith(("]", "}")):
        return _build_config_from_classes(parse_yaml_classes(text, "--classes"))
    if "," not in text and (isinstance(classes, Path) or text.lower().endswith(CLASS_FILE_SUFFIXES)):
        raise FoodcurateError(f"There is no file {path}.")
    if "," not in text:
        raise FoodcurateError(
            f"{text!r} is not a file or a ready-made list ({', '.join(load_presets())}). "
            f"Separate dish names with commas; for one dish, write {text + ','!r}."
        )
    return _build_config_from_classes((name.strip(), ()) for name in text.split(",") if name.strip())


def _normalise_preset_name(name: str) -> str:
    return normalise_name(name).replace(" ", "")


def _build_config_from_classes(definitions: Iterable[tuple[str, Sequence[str]]]) -> Config:
    """Return a config for the names and aliases in `definitions`, with aliases and sites from presets."""
    aliases_by_class: dict[str, list[str]] = {}
    first_spellings: dict[str, str] = {}
    for raw_name, aliases in definitions:
        name = first_spellings.setdefault(normalise_name(raw_name), raw_name)
        aliases_by_class.setdefault(name, []).extend(aliases)
    if not aliases_by_class:
        raise FoodcurateError("The class list is empty. Name some dishes, as in `--classes dosa,idli`.")
    ClassList(aliases_by_class)  # Raises if a name is invalid or ambiguous.
    used_keys = {
        normalise_name(spelling)
        for name, aliases in aliases_by_class.items()
        for spelling in (name, *aliases)
    }
    presets, match_counts = load_presets(), Counter[str]()
    for preset_name, preset in presets.items():
        for name, aliases_of_class in aliases_by_class.items():
            if (preset_class := preset.class_list.find_label(name)) in preset.classes:
                match_counts[preset_name] += 1
                new_aliases = [
                    spelling
                    for spelling in preset.class_list.get_spellings(preset_class or "")
                    if normalise_name(spelling) not in used_keys
                ]
                aliases_of_class.extend(alias.replace("_", " ") for alias in new_aliases)
                used_keys.update(map(normalise_name, new_aliases))
    ranked_presets = [preset_name for preset_name, _ in match_counts.most_common()] or [FALLBACK_PRESET]
    sites = [site for preset_name in ranked_presets for site in presets[preset_name].sources.recipes.sites]
    return Config(
        classes={name: ClassEntry(aliases=aliases) for name, aliases in aliases_by_class.items()},
        sources=Sources(recipes=RecipesSource(sites=list(dict.fromkeys(sites))[:MAX_SITES])),
    )
